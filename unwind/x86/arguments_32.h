/*
 * On 32-bit x86 a callee may take arguments off the stack as it returns. Every function that
 * returns a struct does, with the pointer to it, and the call itself shows nothing of that.
 */
#pragma once

#include "unwind/analysis/code_reader.h"

/* How many bytes the callee of the call that ends at @return_address takes off. */
unsigned x86_popped_by_callee(struct code_reader *reader, uint64_t return_address);
