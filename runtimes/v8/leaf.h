/*
 * Tells from the sample alone that a leaf in generated code has made its frame, as it has at all
 * but a few instructions. That spares analysis of the code, which is slow in a large function.
 */
#pragma once

#include "runtimes/runtime.h"

/*
 * Whether the frame pointer is at a JavaScript frame, and no return address is at the stack's top
 * or has been popped into a register.
 */
bool v8_leaf_is_framed(const struct runtime_sample *sample);
