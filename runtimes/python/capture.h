/* The walker's result, decoded. It points into the sample. */
#pragma once

#include "core/catalog.h"
#include "core/cursor.h"
#include "core/error.h"

/* A string or a line table. */
struct python_object {
	uint64_t address;
	const uint8_t *bytes; /* NULL if they were not captured */
	uint32_t size;
	uint8_t width; /* of a character */
	bool is_partial;
};

struct python_code {
	uint64_t address;
	uint64_t globals;
	uint32_t first_line;
	uint32_t file_owner; /* the number of the first code that has this file */
	struct python_object name, file, lines;

	/* Set when its first frame is made. */
	const struct module *module;
	struct symbol *symbol;
	uint32_t variant;
	uint64_t lines_hash; /* 0 if there is no table */
};

struct python_call {
	uint64_t frame; /* its address */
	int32_t position;
	uint32_t code;
};

/* The calls that one native frame of the interpreter's loop is making. */
struct python_run {
	uint64_t address; /* within that frame */
	size_t first_call, end_call;
	bool is_cut;
};

/* All zeros is an empty one. Calls and runs are in the order of the stack, the innermost first. */
struct python_capture {
	VECTOR(struct python_code) codes;
	VECTOR(struct python_call) calls;
	VECTOR(struct python_run) runs; /* up to 3.10 the walker finds none */
	bool is_cut;			/* after calls that are in no run */
};

MUST_CHECK struct error *python_capture_read(struct python_capture *capture, struct cursor bytes);
void python_capture_deinit(struct python_capture *capture);

/* The first call that is in no run. */
static inline size_t python_capture_first_loose(const struct python_capture *capture)
{
	return capture->runs.count ? capture->runs.items[capture->runs.count - 1].end_call : 0;
}

/* Makes a run of the calls from that one up to @end_call. */
MUST_CHECK struct error *python_capture_add_run(struct python_capture *capture, uint64_t address,
						size_t end_call, bool is_cut);
