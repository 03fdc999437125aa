/* The x86-64 instruction set for code analysis. A build without Zydis leaves it out. */
#pragma once

#include "unwind/analysis/instruction.h"

extern const struct instruction_set decoder_x86_64;
