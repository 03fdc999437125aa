/*
 * Asks the running kernel for the name of one address, through a BPF program that prints it with
 * %pS.
 *
 * That takes microseconds, where /proc/kallsyms takes a tenth of a second, and it knows sizes and
 * the code that was loaded a moment ago. It needs Linux 5.13 and the right to load tracing
 * programs.
 */
#pragma once

#include "symbols/kallsyms.h"

struct kernel_query;

/* Returns NULL if the kernel refuses the program. */
struct kernel_query *kernel_query_new(void);
void kernel_query_free(struct kernel_query *query);
DEFINE_OWNED(struct kernel_query, kernel_query_free)

/* The function that holds @address, or NULL. It is valid until the next call. */
const struct kernel_function *kernel_query_find(struct kernel_query *query, uint64_t address);
