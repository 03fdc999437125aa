/* The walker's result, decoded. It points into the sample. */
#pragma once

#include "core/catalog.h"
#include "core/cursor.h"
#include "core/error.h"
#include "runtimes/php/walker.h"

struct php_text {
	uint64_t address;  /* of its string, or of its class if @is_of_class */
	const char *bytes; /* NULL if they were not captured. They need not end in a NUL */
	uint32_t size;
	uint32_t hash; /* 0 if not known */
	bool is_of_class, is_permanent;
	bool has_been_sought;	     /* in the live process */
	const struct module *module; /* once it has served as a file's name */
};

struct php_call {
	struct php_call_entry entry; /* its texts are indexes into the capture's */
	uint64_t unread_function, unread_op;
};

#define PHP_NOWHERE UINT32_MAX

/* A call that C code has made, and the calls that the interpreter has made from that. */
struct php_run {
	uint64_t frame;	    /* the address of the outermost call's, or 0 if it was cut off */
	uint64_t generator; /* that this call runs, or 0 */
	uint32_t first_call, end_call;
	bool is_internal; /* its one call is of an internal function, so it needs no interpreter */
	bool is_cut;
	uint32_t place; /* the index of its native frame, or PHP_NOWHERE: see placing.h */
};

/* All zeros is an empty one. Calls and runs are in the order of the stack, the innermost first. */
struct php_capture {
	VECTOR(struct php_text) texts; /* the first stands for none */
	VECTOR(struct php_call) calls;
	VECTOR(struct php_run) runs;
	size_t own_run_count; /* the others have resumed the fiber that runs, on other stacks */
};

MUST_CHECK struct error *php_capture_read(struct php_capture *capture, struct cursor bytes);
void php_capture_deinit(struct php_capture *capture);
