/*
 * Finds the members of a zip archive that are stored as they are, which are all that a loader can
 * map, and extracts the others. The layout is that of PKWARE's APPNOTE.TXT, 4.3 and 4.5.3.
 */
#pragma once

#include "core/cursor.h"
#include "core/error.h"

#define ZIP_MAX_DIRECTORY_BYTES (64 * MIB)

/* All zeros needs no deinit, and allows one. */
struct zip {
	int fd;		    /* not owned */
	uint64_t data_end;  /* where the directory starts */
	uint8_t *directory; /* the central one */
	size_t directory_size;
};

struct zip_member {
	const char *name; /* within the directory, and without a NUL */
	int name_length;
	uint64_t header_offset;
	uint64_t offset; /* of its contents, once it has been placed */
	uint64_t size;	 /* of those, in the archive */
};

/* The code is ENOEXEC if the file is no archive, or too damaged to list. */
MUST_CHECK struct error *zip_init(struct zip *zip, int fd, const char *path);
void zip_deinit(struct zip *zip);

/* To list the members: a cursor to give to zip_next() until that returns false. */
static inline struct cursor zip_members(const struct zip *zip)
{
	return cursor_over(zip->directory, zip->directory_size);
}

bool zip_next(struct cursor *members, struct zip_member *member);

/* Sets the member's offset. It fails if the contents are not where the directory says. */
bool zip_place(const struct zip *zip, struct zip_member *member);

/* These give a member whose offset is set. */
bool zip_find_name(const struct zip *zip, const char *name, struct zip_member *member);
bool zip_find_offset(const struct zip *zip, uint64_t offset, struct zip_member *member);

/* Writes the member @name to @fd, stored or deflated. False unless it is whole, and at most
 * @max_size. */
bool zip_extract(const struct zip *zip, const char *name, uint64_t max_size, int fd);

/* Reads exactly @size bytes of the archive. */
bool zip_read(const struct zip *zip, uint64_t offset, void *to, size_t size);
