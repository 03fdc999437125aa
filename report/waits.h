/*
 * The wait stage writes into a wait's stack what else is known of it, so that every view shows it.
 *
 * From the root, the stack then has: the state and the lock, if those are asked for; the wait's own
 * frames; "--"; the waker's frames from its leaf to its root; and the waker's name, as bcc's
 * offwaketime has it.
 */
#pragma once

#include "core/catalog.h"
#include "core/stage.h"

#define WAIT_SEPARATOR "--"
#define WAIT_ALL_STATES (BIT(WAIT_STATE_COUNT) - 1)

struct wait_options {
	uint32_t states; /* a bit for each state to keep and to show; 0 keeps all and shows none */
	bool hides_wakers;
	bool shows_locks;
};

/* Sets the states from a list such as "sleep,disk". */
MUST_CHECK struct error *wait_options_parse_states(struct wait_options *options, const char *list);

struct stage *wait_stage_new(struct catalog *catalog, const struct wait_options *options);

/* Whether the stage made @frame, for a state, a lock, the separator or a waker's name. */
bool wait_frame_is_label(const struct frame *frame);

/*
 * Whether @frame is the separator. In the frames after it, inlined functions too go callee first.
 */
bool wait_frame_precedes_waker(const struct frame *frame);
