/* Knows the ARM and Thumb code that no call enters, and the few places that have no one rule. */
#pragma once

#include "unwind/analysis/code_reader.h"

bool arm_recognise_pattern(struct code_reader *reader, uint64_t address, bool is_return,
			   struct rule *rule);
