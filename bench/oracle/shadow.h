/* A shadow stack: a thread's true callers, kept from the calls and returns that it makes. */
#pragma once

#include "bench/oracle/host.h"
#include "core/vector.h"

struct shadow_frame {
	uint64_t address;	/* where the caller goes on... */
	uint64_t stack_pointer; /* ...and with which stack pointer */
	uint64_t left_at;	/* the callee's last stack pointer on the caller's stack */
	bool is_being_left;	/* it has called longjmp, or the like */
	/* A split stack's __morestack calls the rest of its caller, which need not show twice. */
	bool is_optional;
};

/* All zeros is that of a thread at its first instruction. */
struct shadow {
	VECTOR(struct shadow_frame) callers; /* the outermost first */
	uint64_t program_counter;
	uint64_t stack_pointer;
	bool is_partial;    /* there are more callers, from before the first step */
	bool has_exception; /* one has been thrown, and not yet caught */
};

/* Whether two stack pointers are so near that they are taken to be on one stack. */
static inline bool shadow_is_one_stack(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b) < SNAPSHOT_MAX_BYTES;
}

/* These take the thread as it is after an instruction or a signal, and fail without memory. */
MUST_CHECK bool shadow_step(struct shadow *shadow, enum transfer transfer,
			    const struct snapshot *snapshot);
MUST_CHECK bool shadow_enter_handler(struct shadow *shadow, const struct snapshot *snapshot);

/* Tells the shadow that the thread is at the start of the function with that name. */
void shadow_note_function(struct shadow *shadow, const char *name);

/*
 * Whether an exception, a longjmp or a setcontext is under way. All end with the registers of one
 * frame and the callers of another, and an exception runs landing pads, which only CFI leads to.
 */
bool shadow_is_escaping(const struct shadow *shadow);
