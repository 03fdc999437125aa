/*
 * The few types of the kernel's BTF that a BPF object names, as BTF of their own.
 *
 * To relocate an object, libbpf copies and checks all of the kernel's 6 MB, then searches it once
 * for each struct. That would be half of the time that `record` takes to start. The excerpt serves
 * for the offsets and sizes of fields and for enums, but not for the ids of types, and its pointers
 * point to void.
 */
#pragma once

#include "core/error.h"

#define KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

/* CO-RE ignores what follows this in a type's name. */
#define KERNEL_TYPES_FLAVOUR_MARK "___"

struct btf;

static inline bool kernel_types_exist(void)
{
	return access(KERNEL_TYPES_PATH, R_OK) == 0;
}

/* Gives a file in memory with the types in @path that have the name of one in @wanted. */
MUST_CHECK struct error *kernel_types_excerpt(const char *path, const struct btf *wanted, int *fd);
