#include "core/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#define DIGITS_MAX 20

void buffer_repeat(struct buffer *buffer, char byte, size_t count)
{
	uint8_t *room = buffer_room(buffer, count);

	if (room) {
		memset(room, byte, count);
		buffer->size += count;
	}
}

static inline void add_number(struct buffer *buffer, uint64_t value, unsigned base, size_t width,
			      char pad)
{
	char digits[DIGITS_MAX];
	size_t count = 0;

	do {
		digits[DIGITS_MAX - ++count] = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);
	if (width > count)
		buffer_repeat(buffer, pad, width - count);
	buffer_add(buffer, digits + DIGITS_MAX - count, count);
}

void buffer_decimal(struct buffer *buffer, uint64_t value, size_t width, char pad)
{
	add_number(buffer, value, 10, width, pad);
}

void buffer_hex(struct buffer *buffer, uint64_t value, size_t width, char pad)
{
	add_number(buffer, value, 16, width, pad);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		buffer->failed = true;
		return;
	}
	buffer_add(buffer, text, length);
	free(text);
}

const char *buffer_string(struct buffer *buffer)
{
	uint8_t *end = buffer_room(buffer, 0);

	if (!end || buffer->failed)
		return "";
	*end = '\0';
	return (const char *)buffer->bytes;
}

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}
