/* Decodes ARM and Thumb code for the analysis. */
#pragma once

#include "unwind/analysis/instruction.h"

extern const struct instruction_set decoder_arm;
