#include "modules/jit/perf_map.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool skip_text(struct cursor *line, const char *text)
{
	struct cursor rest = *line;
	const void *bytes = cursor_bytes(&rest, strlen(text));

	if (!bytes || memcmp(bytes, text, strlen(text)) != 0)
		return false;
	*line = rest;
	return true;
}

static bool skip_blanks(struct cursor *line)
{
	size_t start = line->position;

	while (skip_text(line, " ") || skip_text(line, "\t"))
		continue;
	return line->position > start;
}

static int hex_digit(uint8_t letter)
{
	if (letter >= '0' && letter <= '9')
		return letter - '0';
	letter |= 'a' - 'A';
	return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

/* Reads a number and the blanks after it. */
static bool read_number(struct cursor *line, uint64_t *number)
{
	size_t start;

	if (!skip_text(line, "0x"))
		skip_text(line, "0X");
	start = line->position;
	for (*number = 0;; cursor_skip(line, 1)) {
		struct cursor ahead = *line;
		int digit = hex_digit(cursor_u8(&ahead));

		if (digit < 0)
			return line->position > start && skip_blanks(line);
		if (*number >> 60)
			return false;
		*number = *number << 4 | digit;
	}
}

/* The name of @code points into @text, and has @length bytes. */
static bool parse_line(const char *text, struct jit_code *code, size_t *length)
{
	struct cursor line = cursor_over(text, strlen(text));

	*code = (struct jit_code){ 0 };
	skip_text(&line, BYTE_ORDER_MARK);
	skip_blanks(&line);
	if (!read_number(&line, &code->start) || !read_number(&line, &code->size))
		return false;
	*length = cursor_left(&line);
	code->name = cursor_bytes(&line, *length);
	while (*length && strchr(" \t", code->name[*length - 1]))
		--*length;
	return *length && code->size <= UINT64_MAX - code->start;
}

static struct error *end_line(struct perf_map *map)
{
	const char *text = buffer_string(&map->line);
	struct jit_code code;
	size_t length;

	map->line.size = 0;
	if (!parse_line(text, &code, &length)) {
		map->bad_line_count += text[strspn(text, " \t")] != '\0';
		return NULL;
	}
	code.name = arena_string(&map->list.arena, code.name, length);
	TRY_ALLOC(code.name && code_list_add(&map->list, &code));
	return NULL;
}

struct error *perf_map_parse(struct perf_map *map, struct cursor bytes)
{
	size_t length;

	map->unfinished.size = 0;
	while (cursor_left(&bytes)) {
		uint8_t byte = cursor_u8(&bytes);

		/* A file that was emptied under its writer begins with a hole, of NULs. */
		if (byte == '\n' || byte == '\r')
			TRY(end_line(map));
		else if (byte && map->line.size < PERF_MAP_MAX_LINE)
			buffer_u8(&map->line, byte);
	}
	if (!parse_line(buffer_string(&map->line), &map->unfinished, &length))
		map->unfinished.size = 0;
	TRY_ALLOC(!map->line.failed);
	return NULL;
}

const struct jit_code *perf_map_find(const struct perf_map *map, uint64_t address)
{
	const struct jit_code *code = code_list_find(&map->list, address, 0);

	return !code && jit_code_holds(&map->unfinished, address) ? &map->unfinished : code;
}

void perf_map_deinit(struct perf_map *map)
{
	code_list_deinit(&map->list);
	buffer_deinit(&map->line);
	*map = (struct perf_map){ 0 };
}
