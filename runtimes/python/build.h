/* Recognises a build of CPython in a file, and settles its offsets. */
#pragma once

#include "runtimes/python/layouts.h"
#include "runtimes/runtime.h"

/* It claims the whole segment that has the interpreter's loop. */
struct python_build {
	struct runtime_build common;
	const struct python_version *version;
	struct python_layout layout;

	/* Addresses in the file. */
	uint64_t code_start;
	uint64_t loop_start, loop_size; /* of _PyEval_EvalFrameDefault(), if that has a symbol */
	uint64_t in_cold_loop;		/* in the part of it that the compiler has moved, or 0 */
};

MUST_CHECK struct error *python_build_recognise(const struct image *image, Elf *elf,
						struct runtime_build **found);
void python_build_free(struct runtime_build *build);

/* Fills in what the walker is told, from the version and the layout. False if those are unfit. */
bool python_build_describe(struct python_build *build, int64_t runtime_distance, bool is_indirect);
