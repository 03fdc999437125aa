/*
 * Bytes being put together in memory: the cursor's counterpart. All zeros is an empty buffer.
 *
 * When memory runs out the buffer is marked as failed, for good, and its owner checks once.
 */
#pragma once

#include <string.h>

#include "core/vector.h"

struct buffer {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
	bool failed;
};

/* Room for @size more bytes, which the caller fills and then adds to buffer->size; or NULL. */
static inline uint8_t *buffer_room(struct buffer *buffer, size_t size)
{
	if (unlikely(size >= buffer->capacity - buffer->size) &&
	    !vector_grow(&buffer->bytes, &buffer->capacity, buffer->size + size + 1, 1)) {
		buffer->failed = true;
		return NULL;
	}
	return buffer->bytes + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	uint8_t *room = buffer_room(buffer, size);

	if (room && size) {
		memcpy(room, bytes, size);
		buffer->size += size;
	}
}

/* A little-endian integer of up to 8 bytes. */
static inline void buffer_uint(struct buffer *buffer, uint64_t value, size_t size)
{
	buffer_add(buffer, &value, size);
}

static inline void buffer_u8(struct buffer *buffer, uint8_t value)
{
	buffer_add(buffer, &value, 1);
}

static inline void buffer_u32(struct buffer *buffer, uint32_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

static inline void buffer_u64(struct buffer *buffer, uint64_t value)
{
	buffer_add(buffer, &value, sizeof(value));
}

static inline void buffer_varint(struct buffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_u8(buffer, value | 0x80);
	buffer_u8(buffer, value);
}

static inline void buffer_zigzag(struct buffer *buffer, int64_t value)
{
	buffer_varint(buffer, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

/* Text, without its NUL. */
static inline void buffer_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

void buffer_repeat(struct buffer *buffer, char byte, size_t count);

/* Numbers as text, padded on the left with @pad to @width. Much faster than buffer_printf(). */
void buffer_decimal(struct buffer *buffer, uint64_t value, size_t width, char pad);
void buffer_hex(struct buffer *buffer, uint64_t value, size_t width, char pad);
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* The contents as a string, valid until the buffer changes; an empty one if it has failed. */
const char *buffer_string(struct buffer *buffer);

void buffer_deinit(struct buffer *buffer);
