/* A second opinion: the stack of a stopped thread as libunwind-ptrace finds it. */
#pragma once

#include "core/error.h"
#include "core/stack.h"
#include "core/vector.h"

/* Serves the threads of one process. All zeros is a new one. */
struct libunwind {
	struct unw_addr_space *space;
	VECTOR(uint64_t) addresses; /* of the last walk, the leaf first */
	enum stack_end end;
};

MUST_CHECK struct error *libunwind_walk(struct libunwind *libunwind, uint32_t tid,
					uint32_t max_depth);
void libunwind_deinit(struct libunwind *libunwind);
