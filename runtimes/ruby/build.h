/* Recognises a build of Ruby in a file, and settles what its walker is told. */
#pragma once

#include "runtimes/ruby/layouts.h"
#include "runtimes/runtime.h"

/* It claims the whole segment that has the interpreter. */
struct ruby_build {
	struct runtime_build common;
	const struct ruby_version *version;
	uint64_t code_start; /* in the file's addresses */
};

MUST_CHECK struct error *ruby_build_recognise(const struct image *image, Elf *elf,
					      struct runtime_build **found);
void ruby_build_free(struct runtime_build *build);

/* Fills in what the walker is told. False if the two variables are too far from the code. */
bool ruby_build_describe(struct ruby_build *build, uint64_t vm, uint64_t names);
