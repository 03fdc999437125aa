/*
 * The CFI that came with generated code, in a raw recording. The recorder announces each table that
 * the unwinder is given, and a reader gives the unwinder the same.
 */
#pragma once

#include "core/map.h"
#include "core/stage.h"
#include "unwind/code.h"

/* All zeros is an empty one. */
struct recorded_cfi {
	/* The recorder's. */
	VECTOR(struct code_event) used; /* for the present sample */

	/* A reader's. */
	struct map lists; /* a struct code_list for each pid */
	size_t size;
};

/* Notes that @table, which must last until it is announced, was used for the code in a range. */
bool recorded_cfi_use(struct recorded_cfi *cfi, uint64_t start, uint64_t size,
		      const struct eh_frame *table);

/* Passes on an EVENT_CODE for each table that was used since the last call. */
MUST_CHECK struct error *recorded_cfi_announce(struct recorded_cfi *cfi, uint32_t pid,
					       uint64_t time_ns, struct stage *stage);

/* Keeps the table of such an event. */
MUST_CHECK struct error *recorded_cfi_add(struct recorded_cfi *cfi, const struct event *event);
bool recorded_cfi_find(const struct recorded_cfi *cfi, uint32_t pid, uint64_t address,
		       uint64_t time_ns, struct eh_frame *found);

void recorded_cfi_deinit(struct recorded_cfi *cfi);
