/*
 * Tells Thumb code from ARM code. A return address says which it is in, but perf events do not
 * report that of an interrupted instruction. Its function's symbol does, or else its bytes.
 */
#pragma once

#include "unwind/code.h"

/* Sets ARM_THUMB_BIT in @address if the instruction there is in Thumb code. */
MUST_CHECK struct error *arm_mode_add(const struct code *code, uint64_t *address);

/* What the bytes alone say of @address, which is a multiple of four. */
bool arm_mode_looks_like_thumb(const struct code *code, uint64_t address);
