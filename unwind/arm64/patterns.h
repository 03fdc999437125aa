/* Recognises the arm64 code that the kernel enters: signal trampolines and new threads. */
#pragma once

#include "unwind/analysis/code_reader.h"

bool arm64_recognise_pattern(struct code_reader *reader, uint64_t address, bool is_return,
			     struct rule *rule);
