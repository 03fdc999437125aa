/*
 * The CFI of an object that a JIT compiler has announced. Each FDE, of .eh_frame or .debug_frame,
 * is rewritten as an .eh_frame of its own with absolute addresses. So the object need not be kept,
 * and the cost of a rule does not grow with the object's other functions.
 */
#pragma once

#include "core/buffer.h"
#include "modules/image.h"

/* All zeros is an empty one. */
struct object_cfi {
	struct buffer tables;
	VECTOR(struct object_fde {
		uint64_t start;
		uint64_t size;
		uint32_t table_offset;
		uint32_t table_size;
	}) fdes; /* by address */
};

/* Adds the FDEs of @image, whose code begins at @text_address. */
MUST_CHECK struct error *object_cfi_add(struct object_cfi *cfi, const struct image *image,
					uint64_t text_address);

/* The FDE that covers @address, or NULL. */
const struct object_fde *object_cfi_find(const struct object_cfi *cfi, uint64_t address);

void object_cfi_deinit(struct object_cfi *cfi);
