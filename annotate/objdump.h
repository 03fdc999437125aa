/* Has objdump disassemble a range of an image. */
#pragma once

#include "core/buffer.h"
#include "modules/image.h"

struct objdump_request {
	const char *program; /* or NULL */
	const char *style;   /* for its -M, or NULL */
	const struct image *image;
	uint64_t start, end; /* addresses */
	bool is_thumb;	     /* and the file has no symbols to tell objdump so */
};

struct objdump_line {
	uint64_t address; /* first, for vector_rank() */
	char *text;	  /* unescaped */
};

struct objdump_listing {
	VECTOR(struct objdump_line) lines;
	struct buffer output;
};

/*
 * Fills in @listing, which starts as zeros, and stays empty if no objdump can do it. Without a
 * program it tries the one named for the image's architecture, the host's, and LLVM's. A style
 * that the architecture does not have is an error.
 */
MUST_CHECK struct error *objdump_run(const struct objdump_request *request,
				     struct objdump_listing *listing);
void objdump_listing_deinit(struct objdump_listing *listing);
