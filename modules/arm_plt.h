/* Decodes a stub in the procedure linkage table of 32-bit ARM, as GNU ld, gold and lld make it. */
#pragma once

#include "core/base.h"

/* The most that a stub has, in bytes. */
#define ARM_PLT_SIZE 16

struct arm_plt_stub {
	uint64_t jump; /* the address of its last instruction... */
	uint64_t slot; /* ...and of the word in the GOT that this jumps through */
};

/* Fails unless a stub begins with @bytes, which are at @address. */
bool arm_plt_decode(const uint8_t bytes[ARM_PLT_SIZE], uint64_t address, struct arm_plt_stub *stub);
