/* Reads one section of an image, and inflates it if it is compressed with zlib or zstd. */
#pragma once

#include "core/cursor.h"
#include "modules/image.h"

/* All zeros is an empty one. */
struct section {
	uint8_t *bytes;
	size_t size;
	uint64_t address;
	struct section_source *source; /* of the bytes that are still to be read, or NULL */
	bool is_moved;		       /* to memory that is not its own */
};

/* The next section of that name after @previous, or NULL. ".debug_x" also finds ".zdebug_x". */
Elf_Scn *section_next(const struct image *image, const char *name, Elf_Scn *previous);

/* The first section of that name that has contents, or NULL. */
static inline Elf_Scn *section_find(const struct image *image, const char *name)
{
	return section_next(image, name, NULL);
}

/* Leaves @section empty if there is none, or, with a note, if it is damaged or inflates too far. */
MUST_CHECK struct error *section_read(const struct image *image, const char *name,
				      struct section *section);

/* The same for at most @size bytes at @address, up to the end of their segment. */
MUST_CHECK struct error *section_read_at(const struct image *image, uint64_t address, uint64_t size,
					 struct section *section);

/*
 * Gives @section the size of @found, which may be NULL, and memory for it. Its bytes stay zeros
 * until they are needed. @image must outlive it.
 */
MUST_CHECK struct error *section_open(const struct image *image, Elf_Scn *found,
				      struct section *section);

/* Moves @section to @to, which is all zeros and must outlive it. It is wholly read, or unread. */
void section_move(struct section *section, uint8_t *to);

/*
 * Reads the part of these bytes that is in the section. A compressed one is inflated whole.
 * Returns false if the section is damaged, which is noted.
 */
bool section_need(struct section *section, uint64_t offset, uint64_t size);

/* Reads all of it, after which it needs its image no more. A damaged one is left empty. */
void section_need_all(struct section *section);

void section_deinit(struct section *section);

static inline struct cursor section_cursor(const struct section *section)
{
	return cursor_over(section->bytes, section->size);
}

static inline struct cursor section_cursor_at(const struct section *section, uint64_t offset)
{
	struct cursor cursor = section_cursor(section);

	cursor_seek(&cursor, offset);
	return cursor;
}

/* An integer of up to 8 bytes, or 0 if it is not within the section. */
static inline uint64_t section_number(const struct section *section, uint64_t offset, size_t size)
{
	struct cursor cursor = section_cursor_at(section, offset);

	return cursor_uint(&cursor, size);
}
