#include "runtimes/python/objects.h"

/* A file's name keeps each byte that is not UTF-8 as one of these: see PEP 383. */
#define FIRST_ESCAPE 0xdc80
#define LAST_ESCAPE 0xdcff

#define HIGH_BITS UINT64_C(0x8080808080808080)

uint64_t python_objects_word(struct python_objects *objects, uint64_t address)
{
	uint64_t word;

	return runtime_memory_read(objects->memory, address, &word, sizeof(word)) ? word : 0;
}

/* In 3.11 and 3.12 the code of importlib and others is static, and seldom all paged in. */
static bool is_static(const struct python_objects *objects, uint64_t address)
{
	return objects->image && image_segment_at(objects->image, address - objects->bias);
}

static bool read_bytes(struct python_objects *objects, uint64_t address, void *to, size_t size)
{
	if (is_static(objects, address))
		return image_read(objects->image, address - objects->bias, to, size) == size;
	return runtime_memory_read(objects->memory, address, to, size);
}

static struct error *read_data(struct python_objects *objects, struct python_object *object,
			       uint16_t offset)
{
	uint8_t *bytes = arena_alloc(&objects->copies, object->size + 1);

	TRY_ALLOC(bytes);
	if (read_bytes(objects, object->address + offset, bytes, object->size))
		object->bytes = bytes;
	return NULL;
}

struct error *python_objects_read_text(struct python_objects *objects, struct python_object *text)
{
	const struct python_layout *at = &objects->build->layout;
	uint8_t head[PYTHON_MAX_STRUCT];
	struct cursor from;
	uint32_t state;

	if (!read_bytes(objects, text->address, head, at->text_ascii_data))
		return NULL;
	from = cursor_over(head, at->text_ascii_data);
	cursor_seek(&from, at->text_state);
	state = cursor_u32(&from) >> at->text_kind_shift;
	text->width = state & PYTHON_TEXT_IS_COMPACT ? state & PYTHON_TEXT_KIND : 0;
	cursor_seek(&from, at->text_length);
	text->size = cursor_u32(&from) * text->width;
	text->size = MIN(text->size, PYTHON_MAX_TEXT);
	if (!text->width)
		return NULL;
	return read_data(objects, text,
			 state & PYTHON_TEXT_IS_ASCII ? at->text_ascii_data : at->text_other_data);
}

static struct error *read_table(struct python_objects *objects, struct python_object *table)
{
	const struct python_layout *at = &objects->build->layout;
	uint64_t size;

	if (!read_bytes(objects, table->address + at->bytes_size, &size, sizeof(size)))
		return NULL;
	table->size = MIN(size, PYTHON_MAX_LINE_TABLE);
	table->is_partial = table->size < size;
	return read_data(objects, table, at->bytes_data);
}

/* Asked after an object has been read, since the code may have been freed since the sample. */
static bool still_has(struct python_objects *objects, const struct python_code *code,
		      uint16_t member, const struct python_object *object)
{
	uint64_t first_line = code->address + objects->build->layout.code_first_line;

	return is_static(objects, object->address) ||
	       (python_objects_word(objects, code->address + member) == object->address &&
		(uint32_t)python_objects_word(objects, first_line) == code->first_line);
}

static struct error *complete(struct python_objects *objects, struct python_code *code,
			      uint16_t member, struct python_object *object)
{
	if (object->bytes || !object->address)
		return NULL;
	TRY(object == &code->lines ? read_table(objects, object)
				   : python_objects_read_text(objects, object));
	if (object->bytes && !still_has(objects, code, member, object))
		object->bytes = NULL;
	return NULL;
}

struct error *python_objects_complete(struct python_objects *objects, struct python_code *code)
{
	const struct python_layout *at = &objects->build->layout;

	TRY(complete(objects, code, at->code_name, &code->name));
	TRY(complete(objects, code, at->code_file, &code->file));
	return complete(objects, code, at->code_lines, &code->lines);
}

static inline char *put_character(char *to, uint32_t character)
{
	static const uint8_t first_bytes[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = 1 + (character >= 0x800) + (character >= 0x10000);

	if (character < 0x80 || (character >= FIRST_ESCAPE && character <= LAST_ESCAPE)) {
		*to = (char)character;
		return to + 1;
	}
	*to++ = (char)(first_bytes[more] | character >> 6 * more);
	while (more--)
		*to++ = (char)(0x80 | (character >> 6 * more & 0x3f));
	return to;
}

/* Nearly all names are ASCII, which is copied a word at a time. */
static char *copy_ascii(struct cursor *from, char *to)
{
	while (cursor_left(from) >= sizeof(uint64_t)) {
		struct cursor rest = *from;
		uint64_t word = cursor_u64(&rest);

		if (word & HIGH_BITS)
			break;
		to = mempcpy(to, &word, sizeof(word));
		*from = rest;
	}
	return to;
}

void python_text_to_utf8(const struct python_object *text, char to[PYTHON_TEXT_SIZE])
{
	struct cursor from = cursor_over(text->bytes, MIN(text->size, PYTHON_MAX_TEXT));

	if (text->width == 1)
		to = copy_ascii(&from, to);
	while (text->width == 1 && cursor_left(&from))
		to = put_character(to, cursor_u8(&from));
	while (text->width == 2 && cursor_left(&from) >= 2)
		to = put_character(to, cursor_u16(&from));
	while (text->width == 4 && cursor_left(&from) >= 4)
		to = put_character(to, cursor_u32(&from));
	*to = '\0';
}
