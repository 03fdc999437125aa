/*
 * The kernel's functions by address, from a file in the form of /proc/kallsyms.
 *
 * The kernel formats that file as it is read, which is slow, and lists its own symbols first and in
 * order. So the kernel's own file is read only as far as the highest address that is asked for.
 */
#pragma once

#include "core/arena.h"
#include "core/error.h"
#include "core/vector.h"

#define KALLSYMS_LIVE_PATH "/proc/kallsyms"
#define KALLSYMS_BPF_MODULE "[bpf]"

struct kernel_function {
	uint64_t start;
	const char *name;   /* NULL for what only ends the function before it, such as data */
	const char *module; /* in brackets; MODULE_KERNEL for the kernel itself */
	uint32_t order;	    /* in the file */
};

/* All zeros is an empty one. */
struct kallsyms {
	VECTOR(struct kernel_function) functions;
	struct arena names;
	bool is_hidden; /* the kernel shows this user no addresses */

	FILE *file; /* NULL once all is read */
	char *line;
	size_t line_capacity;
	bool is_in_order;
};

/* Reads the whole file. */
MUST_CHECK struct error *kallsyms_load(struct kallsyms *kallsyms, const char *path);

/* The same, for a copy in memory. */
MUST_CHECK struct error *kallsyms_parse(struct kallsyms *kallsyms, void *text, size_t size);

/* Reads enough to tell whether it is hidden, and then as much as kallsyms_need() asks for. */
MUST_CHECK struct error *kallsyms_open(struct kallsyms *kallsyms, const char *path);
MUST_CHECK struct error *kallsyms_need(struct kallsyms *kallsyms, uint64_t address);

void kallsyms_deinit(struct kallsyms *kallsyms);

/* The function that holds @address, or NULL. It is valid until more is read. */
const struct kernel_function *kallsyms_find(const struct kallsyms *kallsyms, uint64_t address);

/* The length of a name without the "$HASH" that a kernel with CFI gives to static functions. */
size_t kallsyms_plain_length(const char *name, size_t length);
