/*
 * Parses a jitdump file, in which a JIT compiler logs its code with times, lines and unwind tables.
 * The format is in Linux's tools/perf/Documentation/jitdump-specification.txt.
 */
#pragma once

#include "core/buffer.h"
#include "core/cursor.h"
#include "core/error.h"
#include "modules/jit/code_list.h"

#define JITDUMP_MAX_RECORD (64 * MIB)

/* All zeros is one at the start of its file. */
struct jitdump {
	struct code_list list;
	VECTOR(uint64_t) times_ns; /* of each piece, in the file's order */
	bool has_header;
	bool lacks_times;   /* they count the CPU's cycles */
	const char *damage; /* why nothing is read from @offset on, or NULL */
	uint64_t offset;    /* of the first record that has not been read */
	struct buffer rest; /* what has come of that record */

	bool is_from_v8;
	struct jit_details next;  /* for the code that is loaded next */
	struct buffer next_lines; /* the record with its lines, after the prefix */
	struct map by_index;
};

/* Whether a mapping of @path is the mark by which a process announces such a file. */
bool jitdump_is_marker(const char *path);

/* Takes the next bytes of the file, which may be cut anywhere. It fails only without memory. */
MUST_CHECK struct error *jitdump_parse(struct jitdump *dump, struct cursor bytes);

void jitdump_deinit(struct jitdump *dump);
