/* An unwinder under measurement. A new one is a file of its own and a line in main.c. */
#pragma once

#include "bench/unwind/corpus.h"

/* A stack as addresses, the leaf first; a caller's is its return address. */
struct trace {
	uint32_t depth;
	struct frame *const *frames; /* dwprof's alone: they say how each was found */
	uint64_t addresses[STACK_DEFAULT_MAX_DEPTH];
};

struct contender {
	const char *name;
	/* If this sets *@state, that is to be closed, even after a failure. */
	struct error *(*open)(struct corpus *corpus, void **state);
	struct error *(*unwind)(void *state, const struct capture *capture, struct trace *trace);
	void (*close)(void *state);
};

extern const struct contender dwprof_contender, libdwfl_contender, libunwind_contender;
