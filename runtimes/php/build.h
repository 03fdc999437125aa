/* Recognises a build of PHP in a file, and settles what its walker is told. */
#pragma once

#include "modules/ranges.h"
#include "runtimes/php/layouts.h"
#include "runtimes/runtime.h"

/* It claims the whole segment that has the interpreter's loop. */
struct php_build {
	struct runtime_build common;
	const struct php_version *version;

	/*
	 * gcc builds the "hybrid" interpreter, whose loop jumps to each instruction's code. The
	 * loop of the other kinds calls that code, which then has a frame of its own.
	 */
	bool is_hybrid;

	/* Addresses in the file. */
	uint64_t code_start;
	struct code_range loop; /* execute_ex() */
	uint64_t in_cold_loop;	/* in the part of it that the compiler has moved, or 0 */
	/* Its callers: zend_execute(), zend_call_function() and zend_generator_resume(). */
	struct code_range execute, call, resume;
};

MUST_CHECK struct error *php_build_recognise(const struct image *image, Elf *elf,
					     struct runtime_build **found);
void php_build_free(struct runtime_build *build);
