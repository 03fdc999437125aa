/* The walker's result, decoded. It points into the sample. */
#pragma once

#include "core/catalog.h"
#include "core/cursor.h"
#include "core/error.h"
#include "runtimes/ruby/walker.h"

struct ruby_text {
	const char *bytes; /* NULL if they were not captured */
	uint64_t address;  /* of those that were not */
	uint32_t size;
	const struct module *module; /* of a path, once a frame has needed it */
};

struct ruby_function {
	struct ruby_names names; /* each is a valid index of the texts */
	uint32_t first_line;
	uint8_t type;

	/* Set when its first frame is made. */
	struct symbol *symbol;
	uint32_t variant;
};

/* A control frame. */
struct ruby_call {
	uint32_t function; /* 0 if it is no call */
	uint32_t line;
	bool is_entered; /* from C code, so that it has a loop of the interpreter to itself */
};

/*
 * All zeros is an empty one. The first text and the first function are blank, and stand for none.
 */
struct ruby_capture {
	struct ruby_head head;
	uint32_t frame_size; /* the owner sets it */
	VECTOR(struct ruby_text) texts;
	VECTOR(struct ruby_function) functions;
	VECTOR(struct ruby_call) calls; /* the innermost first */
};

MUST_CHECK struct error *ruby_capture_read(struct ruby_capture *capture, struct cursor bytes);
void ruby_capture_deinit(struct ruby_capture *capture);

/* Whether @address is that of a control frame of the thread. If so, gives its index. */
bool ruby_capture_find_frame(const struct ruby_capture *capture, uint64_t address, size_t *index);

/* Whether there are more control frames than were captured. */
static inline bool ruby_capture_is_cut(const struct ruby_capture *capture)
{
	return capture->head.first_frame + capture->calls.count * capture->frame_size <
	       capture->head.frames_end;
}

static inline struct ruby_function *ruby_capture_function(const struct ruby_capture *capture,
							  size_t call)
{
	return &capture->functions.items[capture->calls.items[call].function];
}

static inline bool ruby_capture_is_c_method(const struct ruby_capture *capture, size_t call)
{
	return ruby_capture_function(capture, call)->type == RUBY_FUNCTION_C_METHOD;
}

static inline bool ruby_capture_is_bytecode(const struct ruby_capture *capture, size_t call)
{
	return capture->calls.items[call].function && !ruby_capture_is_c_method(capture, call);
}
