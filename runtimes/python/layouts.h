/* The versions of CPython that are known. Their 64-bit builds have one layout on every machine. */
#pragma once

#include "core/base.h"
#include "runtimes/python/walker.h"

/* Up to 3.10, the offsets that lead from a module to the qualified names of its functions. */
struct python_scope_layout {
	uint16_t object_type, type_name, type_flags, type_dictionary;
	uint16_t dictionary_keys, tuple_size, tuple_items, cell_contents;
	uint16_t function_code, function_name, function_closure;
	uint16_t code_constants;
};

struct python_version {
	uint16_t minor;
	bool is_free_threaded;
	uint16_t type_size;	 /* the offset of tp_basicsize... */
	uint16_t code_type_size; /* ...and what PyCode_Type has there */
	struct python_layout fixed;
	/* From 3.13, where _Py_DebugOffsets has the other offsets. */
	struct python_layout published;
	struct python_scope_layout scopes;
};

/* From the oldest to the newest, and then one of zeros. */
extern const struct python_version python_versions[];
