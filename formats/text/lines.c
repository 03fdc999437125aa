#include "formats/text/lines.h"

#include <errno.h>
#include <inttypes.h>

#include "core/text.h"

#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00
#define SURROGATE_BITS 10
#define UTF16_PAIR_SIZE 4

/* Without a mark, UTF-16 shows by the zeros in its first characters, which are ASCII. */
enum text_encoding text_lines_encoding(struct cursor start)
{
	uint8_t bytes[4];

	cursor_copy(&start, bytes, sizeof(bytes));
	if ((bytes[0] == 0xff && bytes[1] == 0xfe) ||
	    (bytes[0] && !bytes[1] && bytes[2] && !bytes[3]))
		return ENCODING_UTF16_LITTLE;
	if ((bytes[0] == 0xfe && bytes[1] == 0xff) ||
	    (!bytes[0] && bytes[1] && !bytes[2] && bytes[3]))
		return ENCODING_UTF16_BIG;
	return ENCODING_UTF8;
}

static uint32_t take_unit(const struct text_lines *lines, struct cursor *from)
{
	uint16_t unit = cursor_u16(from);

	return lines->encoding == ENCODING_UTF16_BIG ? __builtin_bswap16(unit) : unit;
}

static uint32_t take_utf16(const struct text_lines *lines, struct cursor *from)
{
	uint32_t high = take_unit(lines, from);
	struct cursor after = *from;
	uint32_t low = take_unit(lines, &after);

	if ((high - HIGH_SURROGATE) >> SURROGATE_BITS || (low - LOW_SURROGATE) >> SURROGATE_BITS)
		return high;
	*from = after;
	return 0x10000 + ((high - HIGH_SURROGATE) << SURROGATE_BITS) + low - LOW_SURROGATE;
}

/* Returns whether @end, a CR or an LF, ends a line: any CRs and the LF after them are one end. */
static bool ends_line(struct text_lines *lines, uint32_t end)
{
	bool follows_return = lines->is_after_return && !lines->line.size;

	lines->is_after_return = end == '\r';
	return !follows_return;
}

/* These two take some of @from, and return whether the line is complete. */
static bool scan_utf16(struct text_lines *lines, struct cursor *from)
{
	do {
		uint32_t point = take_utf16(lines, from);

		if (from->failed)
			return false;
		if (point == '\n' || point == '\r')
			return ends_line(lines, point);
		text_add_utf8(&lines->line, point);
	} while (cursor_left(from) >= UTF16_PAIR_SIZE);
	return false;
}

static bool scan_bytes(struct text_lines *lines, struct cursor *from)
{
	size_t length = 0;

	while (length < from->size && from->bytes[length] != '\n' && from->bytes[length] != '\r')
		length++;
	buffer_add(&lines->line, cursor_bytes(from, length), length);
	return cursor_left(from) && ends_line(lines, cursor_u8(from));
}

/* DOS ends a file with Ctrl-Z, and a crash can leave zeros. */
static bool is_padding(uint8_t byte)
{
	return byte == ' ' || byte == '\t' || byte == '\032' || !byte;
}

struct error *text_lines_next(struct text_lines *lines, const char **line)
{
	struct buffer *text = &lines->line;
	bool is_complete = false;

	*line = NULL;
	text->size = 0;
	while (!is_complete) {
		struct cursor ahead;

		TRY(input_peek(lines->input, UTF16_PAIR_SIZE, &ahead));
		if (!ahead.size)
			break;
		if (!lines->input->position)
			lines->encoding = text_lines_encoding(ahead);
		is_complete = (lines->encoding ? scan_utf16 : scan_bytes)(lines, &ahead);
		input_consume(lines->input, ahead.failed ? ahead.size : ahead.position);
		if (text->size > LINE_MAX_SIZE)
			return error_new(EFBIG, "line %" PRIu64 " of %s is longer than %zu MiB",
					 lines->number + 1, lines->input->name,
					 LINE_MAX_SIZE / MIB);
	}
	if (!is_complete && !text->size)
		return NULL;
	while (text->size && is_padding(text->bytes[text->size - 1]))
		text->size--;
	buffer_u8(text, 0);
	TRY_ALLOC(text->bytes && !text->failed);
	*line = (const char *)text->bytes;
	/* Files that were joined have a mark in the middle. */
	*line += text_mark_length(*line);
	lines->number++;
	return NULL;
}

void text_lines_deinit(struct text_lines *lines)
{
	buffer_deinit(&lines->line);
}
