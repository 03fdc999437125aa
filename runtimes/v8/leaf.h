/*
 * Tells from the sample alone that a leaf in generated code has made its frame, as it has at all
 * but a few instructions. That spares analysis of the code, which is slow in a large function.
 */
#pragma once

#include "runtimes/runtime.h"

/* Whether the frame pointer is at a JavaScript frame, with no return address at the stack's top. */
bool v8_leaf_seems_framed(const struct runtime_sample *sample);

/* The same, and no register holds a return address that an epilogue has popped. */
bool v8_leaf_is_framed(const struct runtime_sample *sample);
