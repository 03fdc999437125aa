#include "modules/jit/perf_map.h"

#include <ctype.h>
#include <errno.h>

#include "core/text.h"

#define BLANKS " \t"

/* Moves past a number, which may begin with "0x", and the blanks that must follow it. */
static bool take_number(const char **text, uint64_t *number)
{
	char *end;

	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, 16);
	*text = end + strspn(end, BLANKS);
	return !errno && *text > end;
}

/* The name of @code points into @text, and has @length bytes. */
static bool parse_line(const char *text, struct jit_code *code, size_t *length)
{
	*code = (struct jit_code){ 0 };
	text += text_mark_length(text);
	text += strspn(text, BLANKS);
	if (!take_number(&text, &code->start) || !take_number(&text, &code->size))
		return false;
	code->name = text;
	*length = strlen(text);
	while (*length && strchr(BLANKS, text[*length - 1]))
		--*length;
	return *length && code->size <= UINT64_MAX - code->start;
}

static struct error *end_line(struct perf_map *map)
{
	const struct perf_map_write *write = &map->line_write;
	const char *text = buffer_string(&map->line);
	struct jit_code code;
	size_t length;

	map->line.size = 0;
	if (!parse_line(text, &code, &length)) {
		map->bad_line_count += text[strspn(text, BLANKS)] != '\0';
		return NULL;
	}
	code.time_ns = map->offset == write->end ? write->latest_ns : write->earliest_ns;
	code.doubt_ns = write->latest_ns - code.time_ns;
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

		map->offset++;
		if (!map->line.size)
			map->line_write = map->write;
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

static bool is_in_doubt(const struct perf_map *map, const struct jit_code *code, uint64_t address,
			uint64_t time_ns)
{
	const struct jit_code *replaced;

	if (time_ns - code->time_ns >= code->doubt_ns)
		return false;
	replaced = code_list_find_replaced(&map->list, code, address);
	return replaced && strcmp(replaced->name, code->name) != 0;
}

const struct jit_code *perf_map_find(const struct perf_map *map, uint64_t address, uint64_t time_ns)
{
	const struct jit_code *code = code_list_find(&map->list, address, time_ns);

	if (code && is_in_doubt(map, code, address, time_ns))
		return NULL;
	return !code && jit_code_holds(&map->unfinished, address) ? &map->unfinished : code;
}

void perf_map_deinit(struct perf_map *map)
{
	code_list_deinit(&map->list);
	buffer_deinit(&map->line);
	*map = (struct perf_map){ 0 };
}
