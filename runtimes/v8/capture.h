/* Reads the result of the walker, which walker.h describes. */
#pragma once

#include "runtimes/v8/text.h"

struct v8_captured_function {
	struct v8_function_record record;
	struct cursor name;	   /* over its pieces */
	struct v8_function *known; /* for functions.h */
};

struct v8_captured_script {
	struct v8_script_record record;
	struct cursor name;
	struct v8_script *known;
};

/* All zeros is an empty one. It points into the bytes that it was read from. */
struct v8_capture {
	VECTOR(struct v8_captured_frame {
		uint64_t pointer;
		uint16_t function;
		uint16_t caller_mark;
	}) frames; /* by their pointers */
	uint16_t leaf_mark;
	VECTOR(struct v8_captured_function) functions;
	VECTOR(struct v8_captured_script) scripts;
};

MUST_CHECK struct error *v8_capture_read(struct v8_capture *capture, struct cursor bytes);
void v8_capture_deinit(struct v8_capture *capture);

/*
 * The function of the frame at @pointer, or if that is 0, of the closure in the register; or NULL.
 */
struct v8_captured_function *v8_capture_find(const struct v8_capture *capture, uint64_t pointer);

/* The mark at the return address of the frame at @pointer, or 0. */
uint16_t v8_capture_caller_mark(const struct v8_capture *capture, uint64_t pointer);

/* Puts a name together in @utf8. *@name is NULL if it could not be copied. */
MUST_CHECK struct error *v8_capture_name(struct cursor pieces, struct buffer *utf8,
					 const char **name);
