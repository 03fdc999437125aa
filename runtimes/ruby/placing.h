/*
 * Finds the native frame that each call belongs to, from the registers that the unwinder restores.
 *
 * The interpreter's loop and compiled code keep the address of their present control frame in a
 * register. That places the calls from there out to the one for which they were entered. The
 * function that calls a C method keeps the address of the calling frame in some register, to check
 * the VM's stack afterwards. That places the method.
 */
#pragma once

#include "runtimes/ruby/capture.h"
#include "runtimes/ruby/registers.h"
#include "unwind/unwound.h"

enum ruby_role {
	RUBY_ROLE_HELPER,
	RUBY_ROLE_LOOP,
	RUBY_ROLE_COMPILED,
};

/* A native frame of the interpreter, or of code that it has compiled. */
struct ruby_native {
	uint64_t stack_pointer, address;
	uint64_t kept[RUBY_KEPT_REGISTERS]; /* 0 where not known */
	uint64_t control_frame;		    /* the register that its role has for that */
	enum ruby_role role;
	size_t first_call, end_call; /* that belong to it */
};

/* The owner sets the capture, and the rest starts as zeros. */
struct ruby_placing {
	const struct ruby_capture *capture;
	VECTOR(struct ruby_native) natives; /* the innermost first */
	VECTOR(size_t) callers;		    /* for each C method, 1 + the index of a native */
	bool lacks_memory;
};

static inline void ruby_placing_begin(struct ruby_placing *placing)
{
	placing->natives.count = 0;
	placing->lacks_memory = false;
}

/* Takes note of a frame as the unwinder passes it. */
void ruby_placing_add(struct ruby_placing *placing, enum arch arch, const struct hook_frame *frame,
		      enum ruby_role role);

/* Then gives the natives their calls. Those beyond the end of a broken stack are left out. */
MUST_CHECK struct error *ruby_placing_settle(struct ruby_placing *placing,
					     const struct unwound *stack);

void ruby_placing_deinit(struct ruby_placing *placing);
