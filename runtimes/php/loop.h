/*
 * Knows the native frames of the interpreter's loop, execute_ex(), in one process.
 *
 * The hybrid loop jumps to the JIT's code, which so runs in the loop's frame and never returns.
 * Nothing in that code tells where the frame ends, but the loop's own CFI does.
 */
#pragma once

#include "modules/space.h"
#include "runtimes/php/build.h"
#include "unwind/rule.h"

struct php_loop {
	const struct php_build *build;
	uint64_t bias;		/* from the file's addresses to the process's */
	struct code_range cold; /* in the file */
	const struct abi *abi;	/* NULL if the loop has no rule */
	struct rule rule;	/* after its prologue */

	/* The owner sets these for each sample. */
	const struct snapshot *snapshot;
	const struct space *space; /* or NULL */
};

/* @image may be NULL. */
MUST_CHECK struct error *php_loop_init(struct php_loop *loop, const struct php_build *build,
				       struct image *image, uint64_t code_address);

/* Whether @address, in the process, is in that @range of the file. */
static inline bool php_loop_is_in(const struct php_loop *loop, struct code_range range,
				  uint64_t address)
{
	return address - loop->bias - range.start < range.end - range.start;
}

/* Whether the generated code at @address is the JIT's, and not that of PCRE or some other. */
bool php_loop_is_jit(const struct php_loop *loop, uint64_t address);

/* Whether the frame that runs the code at @address is one of the loop. */
bool php_loop_has(const struct php_loop *loop, uint64_t address);

/* As find_layout(), for a frame in the JIT's code. */
enum hook_answer php_loop_leave_jit(const struct php_loop *loop, const struct hook_frame *frame,
				    unsigned attempt, struct frame_layout *layout);
