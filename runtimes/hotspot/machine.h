/* What HotSpot's interpreter keeps where, on each architecture. */
#pragma once

#include "core/arch.h"

/* In a transition: the return address is on top of the stack, or the caller begins there. */
#define HOTSPOT_ON_STACK UINT8_MAX

/* Where the caller's state is while the interpreter or an adapter is between two frames. */
struct hotspot_transition {
	uint8_t pc, sp; /* registers */
};

/* These are not in the tables. They come from HotSpot's frame_ARCH.hpp and its generators. */
struct hotspot_machine {
	uint8_t bcp_depth; /* of the pointer to the current bytecode, as saved before a call */

	/* Registers. The last two hold only while a method is entered, and the versions differ. */
	uint8_t bcp;
	uint8_t method;
	uint8_t sender_sps[2];

	struct hotspot_transition transitions[8]; /* up to one that is zeros */
};

const struct hotspot_machine *hotspot_machine_of(enum arch arch);
