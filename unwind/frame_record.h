/*
 * Following the frame pointer where a call leaves its return address in a register, as on arm64.
 *
 * A frame record is the saved frame pointer and return address. There it may be anywhere in its
 * frame, so it does not give the caller's stack pointer. And a function that has made no record
 * leaves no trace of its caller on the stack.
 */
#pragma once

#include "unwind/attempt.h"

/* Whether the frame pointer that @attempt has restored could be that of a caller, or marks none. */
bool frame_record_is_chained(const struct attempt *attempt);

/*
 * @caller has come from a frame record, and @rule is the best one there. Corrects its stack
 * pointer, or else marks that as unknown: it is then a lower bound, and only frame pointers lead
 * further.
 */
void frame_record_settle(struct frame_state *caller, const struct rule *rule);

/* Whether the walk's last frame may be frameless, and so would lose its caller in that step. */
bool frame_record_may_skip_link(const struct walk *walk, const struct frame_state *caller);
