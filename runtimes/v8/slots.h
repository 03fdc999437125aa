/* Finds what V8 keeps in a native frame, in the sample's copy of the stack. */
#pragma once

#include "runtimes/runtime.h"

/* What the frame lacks is 0. */
struct v8_slots {
	uint64_t pointer; /* the frame pointer, if the frame is a JavaScript function's */
	uint32_t type;	  /* if it is another of V8's frames */

	/* A leaf that has no frame may still have these two in the registers that passed them. */
	uint64_t closure, context;

	/* These are any two words, unless the function is interpreted or baseline. */
	uint64_t bytecode;
	uint32_t bytecode_offset;      /* of the interpreter, from that array's tagged address */
	uint32_t live_bytecode_offset; /* a later one, from a register that may have other uses */
};

struct v8_slots v8_slots_read(const struct snapshot *snapshot, const struct native_frame *native);

/* Whether the frame from @start to the frame @pointer has what every JavaScript function's has. */
bool v8_slots_are_of_function(const struct snapshot *snapshot, uint64_t start, uint64_t pointer);

/* Whether the frame at @pointer also has bytecode, and an offset in that. */
bool v8_slots_are_of_interpreter(const struct snapshot *snapshot, uint64_t pointer);

/* Whether the frame from @start to @pointer is no function's, and the interpreter has called it. */
bool v8_slots_are_of_handler(const struct snapshot *snapshot, uint64_t start, uint64_t pointer);
