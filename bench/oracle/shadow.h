/* A shadow stack: a thread's true callers, kept from the calls and returns that it makes. */
#pragma once

#include "bench/oracle/host.h"
#include "core/vector.h"

struct shadow_frame {
	uint64_t address;	/* where the caller goes on... */
	uint64_t stack_pointer; /* ...and with which stack pointer */
	bool is_escaping;	/* its callee throws an exception, or is longjmp */
};

/* All zeros is that of a thread at its first instruction. */
struct shadow {
	VECTOR(struct shadow_frame) callers; /* the outermost first */
	uint64_t program_counter;
	uint64_t stack_pointer;
};

/* These take the thread as it is after an instruction or a signal, and fail without memory. */
MUST_CHECK bool shadow_step(struct shadow *shadow, enum transfer transfer,
			    const struct snapshot *snapshot);
MUST_CHECK bool shadow_enter_handler(struct shadow *shadow, const struct snapshot *snapshot);

/* Notes that the innermost function will not return, but hand over to some caller. */
void shadow_mark_escape(struct shadow *shadow);
bool shadow_is_escaping(const struct shadow *shadow);
