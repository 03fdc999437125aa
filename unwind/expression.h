/* Evaluates CFI's DWARF expressions (DWARF 5, sections 2.5 and 6.4.2). */
#pragma once

#include "unwind/frame_state.h"

/* An expression that takes more is given up. Compilers' take under ten. */
#define EXPRESSION_MAX_STEPS 1024
#define EXPRESSION_MAX_DEPTH 64

/* @cfa is on the stack at the start; or NULL, for the CFA's own expression. */
enum eval_result expression_evaluate(struct frame_state *state, const uint8_t *bytes, size_t size,
				     const uint64_t *cfa, uint64_t *value);
