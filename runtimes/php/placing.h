/*
 * Finds the native frame of each run of calls.
 *
 * To call PHP code, C code pushes a frame on the VM's stack, and enters the interpreter's loop. It
 * frees that frame afterwards, so it keeps the address: in its own native frame, or in a register
 * that the loop saves. A loop may have no run, while it is entered or left; and a run may have no
 * loop, as when a generator yields from an iterator.
 */
#pragma once

#include "runtimes/php/capture.h"
#include "runtimes/php/loop.h"

/* The owner sets @loop. */
struct php_placing {
	const struct php_loop *loop;
	VECTOR(struct php_kept_register {
		uint64_t stack_pointer; /* of a frame of the loop, by which they are sorted */
		uint64_t value;
	}) registers;
};

static inline void php_placing_begin(struct php_placing *placing)
{
	placing->registers.count = 0;
}

/* Sees each of the build's frames as it is unwound. Without memory, a run may find no place. */
void php_placing_note_frame(struct php_placing *placing, const struct hook_frame *frame);

/*
 * Gives the runs their places, which do not fall from one run to the next. Some may get none. Those
 * that have resumed a fiber get the place after its root.
 */
void php_placing_place(const struct php_placing *placing, const struct unwound *native,
		       struct php_capture *capture);
