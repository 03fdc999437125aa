/* Recognises the arm64 code that the kernel enters: signal trampolines and new threads. */
#pragma once

#include "unwind/analysis/listing.h"

bool arm64_recognise_landmark(struct listing *listing, uint64_t address, bool is_return,
			      struct rule *rule);
