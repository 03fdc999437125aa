/* Decodes arm64 instructions for code analysis. */
#pragma once

#include "unwind/analysis/instruction.h"

extern const struct instruction_set decoder_arm64;
