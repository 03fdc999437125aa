/* Samples as the text that `perf script` prints, to the column. */
#pragma once

#include "core/stage.h"
#include "core/stream.h"

enum script_field {
	SCRIPT_COMM = 1 << 0,
	SCRIPT_PID = 1 << 1,
	SCRIPT_TID = 1 << 2,
	SCRIPT_CPU = 1 << 3,
	SCRIPT_TIME = 1 << 4,
	SCRIPT_PERIOD = 1 << 5,
	SCRIPT_EVENT = 1 << 6,
	SCRIPT_IP = 1 << 7, /* without it no frame is printed */
	SCRIPT_SYM = 1 << 8,
	SCRIPT_SYMOFF = 1 << 9,
	SCRIPT_DSO = 1 << 10,
};

#define SCRIPT_DEFAULT_FIELDS                                                                \
	(SCRIPT_COMM | SCRIPT_TID | SCRIPT_TIME | SCRIPT_PERIOD | SCRIPT_EVENT | SCRIPT_IP | \
	 SCRIPT_SYM | SCRIPT_SYMOFF | SCRIPT_DSO)

struct script_options {
	uint32_t fields;  /* of enum script_field */
	bool no_inline;	  /* leave out the inlined frames */
	bool nanoseconds; /* times have nine decimals, and not six */
};

/*
 * Applies the argument of -F to @fields. As in perf, "comm,tid" replaces them, "+pid,-period"
 * changes them, and the two kinds do not mix.
 */
MUST_CHECK struct error *script_parse_fields(const char *list, uint32_t *fields);

/* A sink that writes to @output, which must outlive it, and flushes it when it finishes. */
struct stage *script_writer_new(struct output *output, const struct script_options *options);
