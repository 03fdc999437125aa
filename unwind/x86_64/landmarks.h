/* Knows by their bytes the few pieces of x86-64 code that no calling convention explains. */
#pragma once

#include "unwind/analysis/listing.h"

/* Makes the rule for a signal trampoline, or for the instructions after a clone system call. */
bool x86_64_recognise_landmark(struct listing *listing, uint64_t address, bool is_return,
			       struct rule *rule);

/* Whether the jump at @address, through @slot, is the one from the PLT to the dynamic linker. */
bool x86_64_is_lazy_binding(struct listing *listing, uint64_t address, uint64_t slot);

/* Whether the branch at @address repeats until the stack pointer has come down to r11. */
bool x86_64_ends_probe_loop(struct listing *listing, uint64_t address);
