/* One ELF object that a JIT compiler has announced through gdb's interface, parsed. */
#pragma once

#include "modules/jit/code_list.h"
#include "modules/jit/object_cfi.h"

struct debug_function {
	struct jit_code code; /* its name is NULL if the object has only CFI for it */
	struct debug_object *object;
	uint32_t hash; /* of its name, its bounds and its DWARF */
	uint32_t name_offset;
	bool is_local;

	/* The rest is for debug_index.c, and only of ART's functions. */
	bool is_overwritten;
	uint64_t code_hash;  /* of its instructions; 0 if they could not be read */
	uint64_t checked_ns; /* when they last had that hash */
};

struct debug_object {
	VECTOR(struct debug_function) functions; /* by address, and with no times */
	struct buffer names;
	struct object_cfi cfi;
	struct image *dwarf; /* held: the file that has its lines, or NULL */
	bool is_compressed;
	size_t size; /* of the memory that it takes, or took to parse */

	/* The rest is for debug_index.c. */
	bool is_from_art;
	bool has_exact_time;   /* none of its code ran before it was added */
	size_t packed_count;   /* of its functions that a later object has taken over */
	uint64_t last_seen_ns; /* UINT64_MAX until it is removed */
};

/* This owns @bytes, even if it fails. What is no ELF file gives an object without functions. */
MUST_CHECK struct error *debug_object_parse(uint8_t *bytes, size_t size, bool wants_lines,
					    struct debug_object **object);
void debug_object_free(struct debug_object *object);
DEFINE_OWNED(struct debug_object, debug_object_free)
