/*
 * The functions that one process has announced through gdb's JIT interface, by address and time.
 *
 * The lists are only read now and then, so most changes are known to lie between two times. After
 * the first of these, removed code names nothing. Before the second, added code names a sample only
 * if the process has not been freeing code, since other code may have come and gone meanwhile.
 */
#pragma once

#include "modules/jit/debug_object.h"
#include "modules/jit/debug_reader.h"

#define DEBUG_INDEX_MAX_BYTES (512 * MIB)

/* All zeros is an empty one. */
struct debug_index {
	VECTOR(struct debug_object *) objects; /* the oldest first */
	struct map present;		       /* those that have not been removed, by id */
	struct code_list list;
	size_t size;	      /* of the objects */
	size_t removed_size;  /* of those that have been removed since the last were freed */
	uint64_t replaced_ns; /* by when code was last freed or overwritten, or 0 */
	uint64_t last_ns;     /* as in the last news */
	uint64_t skipped_count;
	uint32_t pid;
};

/* Takes the bytes out of @news. Samples from well before @time_ns will not be asked about. */
MUST_CHECK struct error *debug_index_update(struct debug_index *index, struct debug_news *news,
					    uint64_t time_ns, bool wants_lines);

/* The function at @address at that time, or NULL. It is valid until the next update. */
const struct debug_function *debug_index_find(const struct debug_index *index, uint64_t address,
					      uint64_t time_ns);

void debug_index_deinit(struct debug_index *index);
