/* A call of a Lua function or of a built-in, and the frame that stands for it. */
#pragma once

#include "core/catalog.h"
#include "core/error.h"

struct call {
	const struct module *chunk; /* NULL for what has only a name */
	const char *name;
	uint32_t first_line;
	uint32_t line; /* 0 if not known */
};

/* Interns a chunk by LuaJIT's name for it, of at most @size bytes. Returns NULL without memory. */
const struct module *call_chunk(struct catalog *catalog, const char *name, size_t size);

/* Gives the call's frame, with its name and line. */
MUST_CHECK struct error *call_frame(struct catalog *catalog, const struct call *call,
				    struct frame **frame);
