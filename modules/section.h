/* Reads one section of an image, and inflates it if it is compressed with zlib or zstd. */
#pragma once

#include "core/cursor.h"
#include "modules/image.h"

/* All zeros is an empty one. */
struct section {
	uint8_t *bytes;
	size_t size;
	uint64_t address;
};

/* In both, the name ".debug_x" also stands for the older ".zdebug_x". */
bool section_exists(const struct image *image, const char *name);

/* Leaves @section empty if there is none, or if it is damaged, which is noted. */
MUST_CHECK struct error *section_read(const struct image *image, const char *name,
				      struct section *section);

/* The same for at most @size bytes at @address, up to the end of their segment. */
MUST_CHECK struct error *section_read_at(const struct image *image, uint64_t address, uint64_t size,
					 struct section *section);

void section_deinit(struct section *section);

static inline struct cursor section_cursor(const struct section *section)
{
	return cursor_over(section->bytes, section->size);
}
