/* What an arm64 instruction does to the general registers and to memory, seen alone. */
#pragma once

#include "unwind/analysis/instruction.h"

/* Adds the effects of @word, which is at @address. It leaves the flow of control to the caller. */
void arm64_add_effects(uint32_t word, uint64_t address, struct instruction *to);
