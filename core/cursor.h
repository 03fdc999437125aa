/*
 * The one way to read bytes that came from outside: bounds-checked and little-endian.
 *
 * A read past the end gives zeros and marks the cursor as failed, for good, with the position left
 * where it happened. So a parser reads a whole record, and checks once before it acts on it.
 */
#pragma once

#include <string.h>

#include "core/base.h"

struct cursor {
	const uint8_t *bytes;
	size_t size;
	size_t position;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .bytes = bytes ? bytes : "", .size = size };
}

/* Zero once the cursor has failed, so that loops end. */
static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->failed ? 0 : cursor->size - cursor->position;
}

/* The next @size bytes, which may be unaligned, or NULL. */
static inline const void *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	if (unlikely(cursor->failed || size > cursor->size - cursor->position)) {
		cursor->failed = true;
		return NULL;
	}
	cursor->position += size;
	return cursor->bytes + cursor->position - size;
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
	cursor_bytes(cursor, size);
}

static inline void cursor_seek(struct cursor *cursor, uint64_t position)
{
	if (position > cursor->size)
		cursor->failed = true;
	else if (!cursor->failed)
		cursor->position = position;
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const void *from = cursor_bytes(cursor, size);

	if (from)
		memcpy(to, from, size);
	else
		memset(to, 0, size);
}

/* A cursor of its own over the next @size bytes. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
	const void *bytes = cursor_bytes(cursor, size);
	struct cursor slice = cursor_over(bytes, bytes ? size : 0);

	slice.failed = !bytes;
	return slice;
}

/* Moves past the next @size bytes if they are @expected. If not, it does not move or fail. */
static inline bool cursor_accept(struct cursor *cursor, const void *expected, size_t size)
{
	if (cursor_left(cursor) < size ||
	    memcmp(cursor->bytes + cursor->position, expected, size) != 0)
		return false;
	cursor->position += size;
	return true;
}

static inline bool cursor_accept_text(struct cursor *cursor, const char *expected)
{
	return cursor_accept(cursor, expected, strlen(expected));
}

/* An integer of up to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	cursor_copy(cursor, &value, size);
	return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	return cursor_uint(cursor, sizeof(uint8_t));
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	return cursor_uint(cursor, sizeof(uint16_t));
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	return cursor_uint(cursor, sizeof(uint32_t));
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	return cursor_uint(cursor, sizeof(uint64_t));
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	cursor->failed = true;
	return 0;
}

/* A varint whose lowest bit is the sign. */
static inline int64_t cursor_zigzag(struct cursor *cursor)
{
	uint64_t value = cursor_varint(cursor);

	return (int64_t)((value >> 1) ^ -(value & 1));
}

/* Signed LEB128, as in DWARF. */
static inline int64_t cursor_sleb(struct cursor *cursor)
{
	size_t start = cursor->position;
	uint64_t value = cursor_varint(cursor);
	size_t bits = 7 * (cursor->position - start);

	if (bits && bits < 64 && (value & BIT(bits - 1)))
		value |= ~(BIT(bits) - 1);
	return (int64_t)value;
}

/* A string that ends in NUL within the bytes; an empty one on failure. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length =
		strnlen((const char *)cursor->bytes + cursor->position, cursor_left(cursor));
	const char *text = cursor_bytes(cursor, length + 1);

	return text ? text : "";
}
