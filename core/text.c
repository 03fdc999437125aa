#include "core/text.h"

/*
 * The C1 controls, the line and paragraph separators, the bidirectional overrides, and the two
 * non-characters that XML forbids.
 */
static bool is_control(uint32_t point)
{
	return point < 0xa0 || (point >= 0x2028 && point <= 0x202e) ||
	       (point >= 0x2066 && point <= 0x2069) || point == 0xfffe || point == 0xffff;
}

/* The length of the harmless character at @bytes, or 0. UTF-8 is as in RFC 3629. */
static size_t harmless_length(const uint8_t *bytes)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	uint32_t point;
	size_t length;

	if (bytes[0] < 0x80)
		return bytes[0] >= ' ' && bytes[0] != 0x7f;
	if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
		return 0;
	length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	point = bytes[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (bytes[i] & 0x3f);
	}
	if (point < smallest[length] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
		return 0;
	return is_control(point) ? 0 : length;
}

void text_escape(struct buffer *to, const char *name)
{
	const uint8_t *rest = (const uint8_t *)name;

	while (*rest) {
		size_t run = 0, length;

		while ((length = harmless_length(rest + run)))
			run += length;
		buffer_add(to, rest, run);
		rest += run;
		if (*rest) {
			buffer_text(to, "\\x");
			buffer_hex(to, *rest++, 2, '0');
		}
	}
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

void text_quote_for_shell(struct buffer *to, const char *word)
{
	static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
				    "0123456789_-+./:,@";

	if (word[0] && !word[strspn(word, plain)]) {
		buffer_text(to, word);
		return;
	}
	buffer_u8(to, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			buffer_text(to, "'\\''");
		else
			buffer_u8(to, *word);
	}
	buffer_u8(to, '\'');
}

bool text_list_has(const char *list, const char *name, size_t length)
{
	for (const char *item = list;; item++) {
		if (strncmp(item, name, length) == 0 && (!item[length] || item[length] == ','))
			return true;
		item = strchr(item, ',');
		if (!item)
			return false;
	}
}

void text_add_utf8(struct buffer *to, uint32_t point)
{
	unsigned tail = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	buffer_u8(to, (tail ? 0xff80 >> tail : 0) | point >> (6 * tail));
	while (tail--)
		buffer_u8(to, 0x80 | (point >> (6 * tail) & 0x3f));
}
