/* The two x86 instruction sets for code analysis. A build without Zydis leaves them out. */
#pragma once

#include "unwind/analysis/instruction.h"

extern const struct instruction_set decoder_x86_64, decoder_x86;
