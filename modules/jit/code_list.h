/*
 * The pieces of code that a JIT compiler has announced. They may overlap: a later one replaces an
 * earlier one from its time on. Adding one takes constant time, so searches can come between.
 */
#pragma once

#include "core/arena.h"
#include "core/map.h"

struct jit_line {
	uint64_t offset; /* from the code's start; the line lasts until the next */
	const char *file;
	uint32_t line;
};

/* What only a jitdump file tells. */
struct jit_details {
	const struct jit_line *lines; /* sorted */
	uint32_t line_count;
	uint32_t eh_frame_size;
	const uint8_t *eh_frame;   /* as if it followed the code, at the next multiple of 8 bytes */
	uint64_t code_file_offset; /* of the instructions in the file; 0 if it lacks them */
};

struct jit_code {
	uint64_t start;
	uint64_t size;
	uint64_t time_ns; /* 0 if not known */
	const char *name;
	const struct jit_details *details; /* or NULL */
	uint64_t doubt_ns;		   /* it may have come this long after its time */
	void *data;			   /* whatever else the list's owner knows of it */

	/* The list sets these. */
	uint64_t rank;
	const struct jit_code *earlier; /* in the same bucket */
};

/* All zeros is an empty one. */
struct code_list {
	struct arena arena; /* for the pieces and all that they point to */
	struct map buckets;
	uint64_t levels; /* a bit for each size of bucket in use */
	uint64_t count;
};

/* Copies @code, but nothing that it points to. Returns the copy, or NULL without memory. */
const struct jit_code *code_list_add(struct code_list *list, const struct jit_code *code);

/*
 * The piece at @address at that time, or NULL. If there was none yet, it is the first to come:
 * some compilers announce code once it is already running.
 */
const struct jit_code *code_list_find(const struct code_list *list, uint64_t address,
				      uint64_t time_ns);

/* The piece that was at @address before @code, or NULL. */
const struct jit_code *code_list_find_replaced(const struct code_list *list,
					       const struct jit_code *code, uint64_t address);

void code_list_deinit(struct code_list *list);

static inline bool jit_code_holds(const struct jit_code *code, uint64_t address)
{
	return address - code->start < code->size;
}

/* The line of the instruction at @address, or NULL. */
const struct jit_line *jit_code_line(const struct jit_code *code, uint64_t address);
