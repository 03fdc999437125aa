/* The instructions of one mapping: an image's, by the image's addresses, or anonymous ones. */
#pragma once

#include "modules/cfi_table.h"

/* Reads the memory of the process whose snapshot is being unwound. */
struct code_source {
	/* Returns how many bytes it had, from @address on. */
	size_t (*read)(struct code_source *source, uint64_t address, void *to, size_t size);
	/* Optional. Returns whether the code at @address has such information. */
	bool (*find_eh_frame)(struct code_source *source, uint64_t address, struct eh_frame *found);
};

struct code {
	struct image *image;	    /* if NULL, the code is anonymous... */
	struct code_source *source; /* ...and this has it, unless it is NULL too */
	uint64_t start;		    /* the addresses that the code spans */
	uint64_t end;
};

/* Copies bytes up to the end of the code, and returns how many. */
size_t code_read(const struct code *code, uint64_t address, void *to, size_t size);
