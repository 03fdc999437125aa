/* The kernel's functions by address, from a file in the form of /proc/kallsyms. */
#pragma once

#include "core/arena.h"
#include "core/error.h"
#include "core/vector.h"

struct kernel_function {
	uint64_t start;
	const char *name;
	const char *module; /* in brackets; MODULE_KERNEL for the kernel itself */
};

/* All zeros is an empty one. */
struct kallsyms {
	VECTOR(struct kernel_function) functions;
	struct arena names;
};

/* Finds no function if the kernel hides its addresses from this user. */
MUST_CHECK struct error *kallsyms_load(struct kallsyms *kallsyms, const char *path);
void kallsyms_deinit(struct kallsyms *kallsyms);

/* The function that holds @address, or NULL. */
const struct kernel_function *kallsyms_find(const struct kallsyms *kallsyms, uint64_t address);
