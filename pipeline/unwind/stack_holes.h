/*
 * Spares later samples the absent pages, or holes, of a live stack.
 *
 * A large local that was never written leaves pages of a live stack absent. The perf backend's copy
 * ends at the first, and BPF's takes a fault at each, which costs the target ten times as much as
 * to copy it. Reading such a page makes the kernel map its shared page of zeros there, which takes
 * no memory and changes no byte.
 */
#pragma once

#include "core/event.h"
#include "core/map.h"

/* All zeros is a new one. */
struct stack_holes {
	uint32_t stack_bytes; /* the owner sets it if the perf backend copies stacks */
	struct map tried_ns;  /* by thread */
	struct map faults;    /* likewise, those that count towards MAX_FAULTS */
};

/* For each sample, once it is unwound. A stack that ended at a hole gets that as its reason. */
MUST_CHECK struct error *stack_holes_take(struct stack_holes *holes, struct event *event);
void stack_holes_deinit(struct stack_holes *holes);
