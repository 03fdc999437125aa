/*
 * One dex file, opened: leads from an offset in its bytecode to the method, and to the line.
 *
 * Only a list of where each method's code begins is kept in memory. The rest is read when needed.
 */
#pragma once

#include "core/buffer.h"
#include "core/error.h"
#include "core/map.h"
#include "runtimes/art/dex_header.h"

/* Of classes, and of methods and fields together. Compilers stop at 65,536 of each. */
#define DEX_MAX_COUNT (1 << 20)
#define DEX_MAX_STRING_SIZE 4096

/*
 * The caller sets the first four fields, and leaves the rest zeros. It then owns @fd and @memory.
 */
struct dex {
	struct dex_header header;
	int fd;		      /* -1 if the extent is in memory... */
	uint8_t *memory;      /* ...here */
	uint64_t file_offset; /* of the extent */

	VECTOR(uint64_t)
	methods;		 /* sorted: map_key() of the code's offset and the method's index */
	struct map source_files; /* by a class's type, the index of a string plus one */
	struct buffer window;	 /* the part of the file that was read last */
	uint64_t window_offset;
};

/* Lists the methods, as far as the file is intact. It fails only without memory. */
MUST_CHECK struct error *dex_index(struct dex *dex);
void dex_deinit(struct dex *dex);

/* An instruction. Its code belongs to several methods if the compiler has found theirs equal. */
struct dex_code {
	const uint64_t *methods; /* in the dex's list */
	size_t method_count;
	uint32_t pc;	     /* in 16-bit units, from the start of the method */
	uint32_t debug_info; /* its offset, or 0 */
};

/* Returns false unless @offset, in the extent, is among some method's instructions. */
bool dex_find_code(struct dex *dex, uint64_t offset, struct dex_code *code);

/*
 * Adds "package.Class.method", in MUTF-8, for one of the methods of @code. False if it is damaged.
 */
bool dex_add_method_name(struct dex *dex, const struct dex_code *code, size_t number,
			 struct buffer *to);

/* A line is 0 if it is not known. */
struct dex_lines {
	uint32_t current;
	uint32_t first; /* of the method's first instruction */
};

/* For the first method of @code. Adds the name of the source file to @file, if the dex has it. */
struct dex_lines dex_find_lines(struct dex *dex, const struct dex_code *code, struct buffer *file);
