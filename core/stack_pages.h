/*
 * A copy of a deep stack, kept page by page. The outer frames of a thread seldom change, so its
 * copies share the pages whose bytes were found equal, and a page of zeros takes no memory.
 * A copy never changes, and any thread may hold or release it.
 */
#pragma once

#include "core/snapshot_range.h"

/*
 * Copies @range, which has its bytes, and shares what it can with @earlier, which may be NULL. Adds
 * the memory that this took to *@new_bytes. Returns the copy, held once; or NULL.
 */
struct stack_pages *stack_pages_new(const struct snapshot_range *range,
				    const struct stack_pages *earlier, size_t *new_bytes);

void stack_pages_hold(struct stack_pages *pages);
void stack_pages_release(struct stack_pages *pages); /* takes NULL too */

/* The bytes must be within the range that was copied. */
void stack_pages_read(const struct stack_pages *pages, uint64_t address, void *to, size_t size);
