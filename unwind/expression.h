/* Evaluates CFI's DWARF expressions (DWARF 5, sections 2.5 and 6.4.2), which libdw only parses. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/frame_state.h"

/* An expression that takes more is given up. Compilers' take under ten. */
#define EXPRESSION_MAX_STEPS 1024
#define EXPRESSION_MAX_DEPTH 64

/* @cfa may be NULL. */
enum eval_result expression_evaluate(struct frame_state *state, const Dwarf_Op *ops, size_t count,
				     const uint64_t *cfa, uint64_t *value);
