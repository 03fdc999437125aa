/*
 * The header of a dex file, which holds Android's bytecode. There are three layouts:
 *
 *  - a standard file ("dex"), as in Android's "Dalvik executable format";
 *  - from its version 41, one of several in a container, from whose start all offsets count;
 *  - a compact file ("cdex"), which ART writes into a .vdex, and defines in compact_dex_file.h. Its
 *    data follows at a distance, and is shared with the other files there.
 *
 * The extent of a dex file is all the bytes that it may refer to. Offsets here count from its
 * start.
 */
#pragma once

#include "core/cursor.h"

/* That of the longest layout. Every real file has at least so many bytes. */
#define DEX_HEADER_SIZE 136

struct dex_table {
	uint32_t count;
	uint32_t offset;
};

struct dex_header {
	uint64_t hash;	    /* of its bytes, which have the file's checksum and signature */
	uint32_t offset;    /* of the header itself */
	uint32_t file_size; /* from there, without what it shares */
	uint64_t extent_size;
	uint32_t data_base; /* what to add to an offset that is not a table's */
	struct dex_table strings, types, fields, methods, classes;

	bool is_compact;
	/*
	 * A compact file lists the offsets of its methods' debug information apart from their code.
	 */
	uint32_t debug_blocks, debug_block_table, debug_base;
};

/* Returns false if @bytes do not begin with one. */
bool dex_header_parse(struct cursor bytes, struct dex_header *header);
