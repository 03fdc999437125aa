#include "modules/jit/jitdump_lines.h"

#include <ctype.h>
#include <elf.h>
#include <limits.h>

#include "core/vector.h"

/* An entry has an address, a line and a column, and then the name of a file. */
#define ENTRY_HEAD_SIZE 16
#define MAX_PADDING 8
#define SAME_FILE "\xff"
#define UNKNOWN_FILE "[unknown]"

/* V8 adds this to each address. */
#define V8_BIAS sizeof(Elf64_Ehdr)

/*
 * Node.js 20 frees most names before it writes them. They keep their length, but so many bytes at
 * their start are the allocator's links, which may hold NULs.
 */
#define DAMAGED_BYTES 16

struct reader {
	struct cursor record;
	const struct jit_code *code;
	uint64_t first_address; /* that an entry would have */
	bool is_from_v8;
	bool has_met_damage;
	struct cursor label; /* the code's name, without the line and the column at its end */
};

static struct cursor strip_place(const char *name)
{
	size_t size = strlen(name);

	for (int i = 0; i < 2; i++) {
		size_t end = size;

		while (end && isdigit((unsigned char)name[end - 1]))
			end--;
		if (end && end < size && name[end - 1] == ':')
			size = end - 1;
	}
	return cursor_over(name, size);
}

/* The bytes up to the next entry, which is known by its address; or all the rest if @is_last. */
static struct cursor take_name(struct reader *reader, bool is_last)
{
	struct cursor ahead = reader->record;

	if (is_last)
		return cursor_slice(&reader->record, cursor_left(&ahead));
	while (!ahead.failed && ahead.position - reader->record.position < PATH_MAX) {
		struct cursor entry;

		cursor_string(&ahead);
		entry = ahead;
		if (!reader->is_from_v8 ||
		    cursor_u64(&entry) - reader->first_address <= reader->code->size)
			return cursor_slice(&reader->record,
					    ahead.position - reader->record.position);
	}
	reader->record.failed = true;
	return cursor_over(NULL, 0);
}

/* Gives the text of a name that is sound, and is followed by no more than @padding; or NULL. */
static const char *sound_text(struct cursor name, size_t padding)
{
	const char *text = cursor_string(&name);

	for (const char *letter = text; *letter; letter++) {
		if ((unsigned char)*letter < ' ')
			return NULL;
	}
	return *text && cursor_left(&name) <= padding ? text : NULL;
}

/* V8's name of some code ends in a space and its script. Gives that if it fits what is left. */
static struct cursor mend(const struct reader *reader, struct cursor name, size_t padding)
{
	const struct cursor *label = &reader->label;

	for (size_t spare = 1; spare <= padding + 1 && spare < name.size; spare++) {
		const size_t size = name.size - spare, damaged = MIN(size, DAMAGED_BYTES);
		struct cursor script = *label;

		cursor_seek(&script, label->size - size - 1);
		if (cursor_u8(&script) != ' ')
			continue;
		script = cursor_slice(&script, size);
		if (memcmp(script.bytes + damaged, name.bytes + damaged, size - damaged) == 0)
			return script;
	}
	return cursor_over(UNKNOWN_FILE, strlen(UNKNOWN_FILE));
}

/* Leaves *@file alone if the entry has the same one. */
static struct error *read_file(struct reader *reader, bool is_last, struct arena *arena,
			       const char **file)
{
	const size_t padding = is_last ? MAX_PADDING : 0;
	struct cursor name = take_name(reader, is_last);
	const char *text = sound_text(name, padding);

	/* The padding could hide that the last name has been cut short by a NUL. */
	if (is_last && reader->has_met_damage && name.size <= DAMAGED_BYTES)
		text = NULL;
	if (text && *file && strcmp(text, SAME_FILE) == 0)
		return NULL;
	reader->has_met_damage |= !text;
	name = text ? cursor_over(text, strlen(text)) : mend(reader, name, padding);
	if (!*file || strlen(*file) != name.size || memcmp(*file, name.bytes, name.size) != 0)
		TRY_ALLOC(*file = arena_string(arena, (const char *)name.bytes, name.size));
	return NULL;
}

struct error *jitdump_lines_read(struct cursor record, const struct jit_code *code, bool is_from_v8,
				 struct arena *arena, struct jit_details *details)
{
	const uint64_t address = cursor_u64(&record), count = cursor_u64(&record);
	struct reader reader = { record, code, address + (is_from_v8 ? V8_BIAS : 0), is_from_v8,
				 .label = strip_place(code->name) };
	const char *file = NULL;
	struct jit_line *lines;

	if (address != code->start || !count ||
	    count > cursor_left(&record) / (ENTRY_HEAD_SIZE + 1))
		return NULL;
	TRY_ALLOC(lines = arena_alloc(arena, count * sizeof(*lines)));
	for (uint64_t i = 0; i < count; i++) {
		lines[i].offset = cursor_u64(&reader.record) - reader.first_address;
		lines[i].line = cursor_u32(&reader.record);
		cursor_skip(&reader.record, sizeof(uint32_t)); /* the column */
		TRY(read_file(&reader, i + 1 == count, arena, &file));
		if (reader.record.failed)
			return NULL;
		lines[i].file = file;
	}
	qsort(lines, count, sizeof(*lines), vector_compare_keys);
	details->lines = lines;
	details->line_count = count;
	return NULL;
}
