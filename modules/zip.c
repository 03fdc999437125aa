#include "modules/zip.h"

#include <errno.h>
#include <zlib.h>

#include "modules/file.h"

#define LOCAL_SIGNATURE 0x04034b50
#define ENTRY_SIGNATURE 0x02014b50
#define END_SIGNATURE 0x06054b50
#define END64_SIGNATURE 0x06064b50
#define LOCATOR_SIGNATURE 0x07064b50

#define LOCAL_SIZE 30
#define END_SIZE 22
#define END64_SIZE 56
#define LOCATOR_SIZE 20
#define MAX_COMMENT_SIZE UINT16_MAX

#define METHOD_STORED 0
#define METHOD_DEFLATED 8
#define METHOD_UNUSABLE (-1)
#define FLAG_ENCRYPTED 1
#define EXTRA_ZIP64 1

#define BLOCK_SIZE (32 * KIB)

struct extent {
	uint64_t offset;
	uint64_t size;
};

bool zip_read(const struct zip *zip, uint64_t offset, void *to, size_t size)
{
	return file_read_at(zip->fd, offset, to, size) == size;
}

/* A cursor over what follows @signature at @offset; a failed one if that is not there. */
static struct cursor read_record(const struct zip *zip, uint64_t offset, uint32_t signature,
				 uint8_t *bytes, size_t size)
{
	struct cursor record = cursor_over(bytes, zip_read(zip, offset, bytes, size) ? size : 0);

	if (cursor_u32(&record) != signature)
		record.failed = true;
	return record;
}

/* Leaves @directory as it is unless a zip64 locator comes just before the end record. */
static void read_end64(const struct zip *zip, uint64_t end_offset, struct extent *directory)
{
	uint8_t locator_bytes[LOCATOR_SIZE], end_bytes[END64_SIZE];
	struct cursor locator, end;

	if (end_offset < LOCATOR_SIZE)
		return;
	locator = read_record(zip, end_offset - LOCATOR_SIZE, LOCATOR_SIGNATURE, locator_bytes,
			      LOCATOR_SIZE);
	cursor_skip(&locator, 4); /* the disk */
	if (locator.failed)
		return;
	end = read_record(zip, cursor_u64(&locator), END64_SIGNATURE, end_bytes, END64_SIZE);
	cursor_skip(&end, 36); /* its size, versions, disks and counts */
	if (end.failed)
		return;
	directory->size = cursor_u64(&end);
	directory->offset = cursor_u64(&end);
}

/* A comment can hold an end record's signature, so a record counts only if it leads somewhere. */
static bool read_end(const struct zip *zip, struct cursor end, uint64_t end_offset,
		     struct extent *directory)
{
	uint8_t first[sizeof(uint32_t)];

	if (cursor_u32(&end) != END_SIGNATURE)
		return false;
	cursor_skip(&end, 8); /* disks and counts */
	directory->size = cursor_u32(&end);
	directory->offset = cursor_u32(&end);
	cursor_skip(&end, cursor_u16(&end)); /* the comment */
	if (end.failed)
		return false;
	read_end64(zip, end_offset, directory);
	return directory->size && directory->offset <= end_offset &&
	       directory->size <= end_offset - directory->offset &&
	       !read_record(zip, directory->offset, ENTRY_SIGNATURE, first, sizeof(first)).failed;
}

static bool find_directory(const struct zip *zip, struct extent *directory)
{
	uint8_t tail[END_SIZE + MAX_COMMENT_SIZE];
	struct stat status;
	uint64_t start;
	size_t size;

	if (fstat(zip->fd, &status))
		return false;
	size = MIN((uint64_t)status.st_size, sizeof(tail));
	start = status.st_size - size;
	if (!zip_read(zip, start, tail, size))
		return false;
	for (size_t left = END_SIZE; left <= size; left++) {
		if (read_end(zip, cursor_over(tail + size - left, left), start + size - left,
			     directory))
			return true;
	}
	return false;
}

struct error *zip_init(struct zip *zip, int fd, const char *path)
{
	struct extent directory;

	*zip = (struct zip){ .fd = fd };
	if (!find_directory(zip, &directory))
		return error_new(ENOEXEC, "%s is not a zip archive, or its end is damaged", path);
	if (directory.size > ZIP_MAX_DIRECTORY_BYTES)
		return error_new(EFBIG, "the list of members of %s is over %zu MiB", path,
				 ZIP_MAX_DIRECTORY_BYTES / MIB);
	zip->data_end = directory.offset;
	zip->directory = malloc(directory.size);
	TRY_ALLOC(zip->directory);
	if (!zip_read(zip, directory.offset, zip->directory, directory.size))
		return error_new(ENOEXEC, "%s was cut short while it was read", path);
	zip->directory_size = directory.size;
	return NULL;
}

void zip_deinit(struct zip *zip)
{
	free(TAKE(zip->directory));
}

static struct cursor find_extra(struct cursor extras, uint16_t wanted)
{
	for (;;) {
		uint16_t id = cursor_u16(&extras);
		struct cursor field = cursor_slice(&extras, cursor_u16(&extras));

		if (id == wanted || field.failed)
			return field;
	}
}

/* The zip64 field has, in a fixed order, just those numbers that did not fit. */
static uint64_t widen(uint64_t number, struct cursor *zip64)
{
	return number == UINT32_MAX && cursor_left(zip64) ? cursor_u64(zip64) : number;
}

/* Returns the method by which the member is compressed. */
static int read_entry(struct cursor *entry, struct zip_member *member)
{
	uint16_t flags, method, extra_size, comment_size;
	uint64_t stored_size, full_size;
	struct cursor zip64;

	if (cursor_u32(entry) != ENTRY_SIGNATURE)
		entry->failed = true;
	cursor_skip(entry, 4); /* versions */
	flags = cursor_u16(entry);
	method = cursor_u16(entry);
	cursor_skip(entry, 8); /* the time and the checksum */
	stored_size = cursor_u32(entry);
	full_size = cursor_u32(entry);
	*member = (struct zip_member){ .name_length = cursor_u16(entry) };
	extra_size = cursor_u16(entry);
	comment_size = cursor_u16(entry);
	cursor_skip(entry, 8); /* the disk and attributes */
	member->header_offset = cursor_u32(entry);
	member->name = cursor_bytes(entry, member->name_length);
	zip64 = find_extra(cursor_slice(entry, extra_size), EXTRA_ZIP64);
	cursor_skip(entry, comment_size);

	full_size = widen(full_size, &zip64);
	member->size = widen(stored_size, &zip64);
	member->header_offset = widen(member->header_offset, &zip64);
	if (entry->failed || (flags & FLAG_ENCRYPTED) ||
	    (method == METHOD_STORED && full_size != member->size))
		return METHOD_UNUSABLE;
	return method;
}

bool zip_next(struct cursor *members, struct zip_member *member)
{
	while (cursor_left(members)) {
		if (read_entry(members, member) == METHOD_STORED)
			return true;
	}
	return false;
}

/* zipalign pads the extra field of the local header alone, so only that gives the offset. */
bool zip_place(const struct zip *zip, struct zip_member *member)
{
	uint8_t bytes[LOCAL_SIZE];
	struct cursor local =
		read_record(zip, member->header_offset, LOCAL_SIGNATURE, bytes, LOCAL_SIZE);

	cursor_skip(&local, 22); /* what the directory has too */
	member->offset = member->header_offset + LOCAL_SIZE + cursor_u16(&local);
	member->offset += cursor_u16(&local);
	return !local.failed && member->offset <= zip->data_end &&
	       member->size <= zip->data_end - member->offset;
}

static bool has_name(const struct zip_member *member, const char *name)
{
	return (size_t)member->name_length == strlen(name) &&
	       !memcmp(member->name, name, member->name_length);
}

bool zip_find_name(const struct zip *zip, const char *name, struct zip_member *member)
{
	struct cursor members = zip_members(zip);

	while (zip_next(&members, member)) {
		if (has_name(member, name))
			return zip_place(zip, member);
	}
	return false;
}

/* Members do not overlap, so only the last one that starts before @offset can hold it. */
bool zip_find_offset(const struct zip *zip, uint64_t offset, struct zip_member *member)
{
	struct cursor members = zip_members(zip);
	struct zip_member next;
	bool has_one = false;

	while (zip_next(&members, &next)) {
		if (next.header_offset < offset &&
		    (!has_one || next.header_offset > member->header_offset)) {
			*member = next;
			has_one = true;
		}
	}
	return has_one && zip_place(zip, member) && offset - member->offset < member->size;
}

static bool inflate_member(const struct zip *zip, const struct zip_member *member,
			   uint64_t max_size, int fd)
{
	CLEANUP(inflateEnd) z_stream stream = { 0 };
	uint8_t packed[BLOCK_SIZE], plain[BLOCK_SIZE];
	int status = inflateInit2(&stream, -MAX_WBITS);

	while (status == Z_OK) {
		size_t size;

		if (!stream.avail_in) {
			stream.next_in = packed;
			stream.avail_in = MIN(member->size - stream.total_in, sizeof(packed));
			if (!zip_read(zip, member->offset + stream.total_in, packed,
				      stream.avail_in))
				return false;
		}
		stream.next_out = plain;
		stream.avail_out = sizeof(plain);
		status = inflate(&stream, Z_NO_FLUSH);
		size = sizeof(plain) - stream.avail_out;
		if (stream.total_out > max_size || write(fd, plain, size) != (ssize_t)size)
			return false;
	}
	return status == Z_STREAM_END;
}

static bool copy_member(const struct zip *zip, const struct zip_member *member, int fd)
{
	uint8_t block[BLOCK_SIZE];

	for (uint64_t done = 0; done < member->size; done += sizeof(block)) {
		size_t size = MIN(member->size - done, sizeof(block));

		if (!zip_read(zip, member->offset + done, block, size) ||
		    write(fd, block, size) != (ssize_t)size)
			return false;
	}
	return true;
}

bool zip_extract(const struct zip *zip, const char *name, uint64_t max_size, int fd)
{
	for (struct cursor members = zip_members(zip); cursor_left(&members);) {
		struct zip_member member;
		int method = read_entry(&members, &member);

		if (method == METHOD_UNUSABLE || !has_name(&member, name) ||
		    !zip_place(zip, &member))
			continue;
		if (method == METHOD_DEFLATED)
			return inflate_member(zip, &member, max_size, fd);
		return method == METHOD_STORED && member.size <= max_size &&
		       copy_member(zip, &member, fd);
	}
	return false;
}
