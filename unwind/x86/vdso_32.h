/*
 * Rules for the 32-bit vdso where its bytes are not at hand, as in another tool's file. Its layout
 * differs from build to build, so the address tells nothing, but two of its frames can be known by
 * what they have on the stack.
 */
#pragma once

#include "unwind/frame_state.h"
#include "unwind/rule.h"

/* Makes a rule that holds for this one frame, if it is of a system call or a signal's return. */
bool x86_vdso_make_rule(const struct frame_state *state, bool is_return, struct rule *rule);
