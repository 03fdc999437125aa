/* Where a kernel without BTF has the fields that the BPF programs read, and BTF that says so. */
#pragma once

#include "core/error.h"

#define KERNEL_LAYOUT_MAX_FIELDS 48

struct btf;

/* All zeros is an empty one. */
struct kernel_layout {
	struct kernel_field {
		const char *path; /* "task_struct.thread.fsbase"; or a struct's name alone */
		uint32_t offset;  /* from the start of that struct; or else its size */
	} fields[KERNEL_LAYOUT_MAX_FIELDS];
	size_t count;
};

/* @path must outlive the layout. */
void kernel_layout_add(struct kernel_layout *layout, const char *path, size_t offset);

/*
 * Gives a file in memory for libbpf to relocate an object by. It has the object's own types,
 * @wanted, with the offsets of @layout. Any other field, struct or enum does not exist there.
 */
MUST_CHECK struct error *kernel_layout_describe(const struct kernel_layout *layout,
						const struct btf *wanted, int *fd);
