#include "runtimes/python/lines.h"

#include "runtimes/python/walker.h"

/* Objects/lnotab_notes.txt: the distance to the next line's first instruction, and to that line. */
static uint32_t line_in_3_9(struct cursor *table, bool is_partial, uint32_t line, uint64_t position)
{
	for (uint64_t start = 0; cursor_left(table); line += (int8_t)cursor_u8(table)) {
		start += cursor_u8(table);
		if (start > position)
			return line;
	}
	return is_partial ? 0 : line;
}

/* The same file: the size of a range of instructions, and the distance to its line. */
static uint32_t line_in_3_10(struct cursor *table, uint32_t line, uint64_t position)
{
	for (uint64_t end = 0;;) {
		int8_t distance;

		end += cursor_u8(table);
		distance = (int8_t)cursor_u8(table);
		if (table->failed)
			return 0;
		line += distance == INT8_MIN ? 0 : distance;
		if (position < end)
			return distance == INT8_MIN ? 0 : line;
	}
}

/*
 * InternalDocs/code_objects.md: only an entry's first byte has the high bit. Below that are its
 * form, and the count of its instructions less one. The forms below these stay on their line.
 */
enum form {
	FORM_SAME_LINE = 10,
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NO_LINE,
};

#define STARTS_ENTRY 0x80
#define CONTINUES_NUMBER 0x40

/* Six bits in a byte, the lowest first. The very lowest is the sign. */
static uint32_t read_distance(struct cursor *table)
{
	uint32_t number = 0;
	uint8_t byte = CONTINUES_NUMBER;

	for (unsigned shift = 0; shift < 32 && byte & CONTINUES_NUMBER; shift += 6) {
		byte = cursor_u8(table);
		number |= (uint32_t)(byte % CONTINUES_NUMBER) << shift;
	}
	return number & 1 ? -(number >> 1) : number >> 1;
}

static uint32_t line_from_3_11(struct cursor *table, uint32_t line, uint64_t position)
{
	for (uint64_t end = 0; cursor_left(table);) {
		uint8_t head = cursor_u8(table), form = head >> 3 & 15;

		if (!(head & STARTS_ENTRY))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_distance(table);
		else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
			line += form - FORM_SAME_LINE;
		end += ((head & 7) + 1ULL) * PYTHON_INSTRUCTION_SIZE;
		if (position < end)
			return form == FORM_NO_LINE || table->failed ? 0 : line;
	}
	return 0;
}

uint32_t python_line_at(const struct python_code *code, unsigned minor_version, int32_t position)
{
	struct cursor table = cursor_over(code->lines.bytes, code->lines.size);

	if (position < 0)
		return code->first_line;
	if (!code->lines.bytes)
		return 0;
	if (minor_version == 9)
		return line_in_3_9(&table, code->lines.is_partial, code->first_line, position);
	return minor_version == 10 ? line_in_3_10(&table, code->first_line, position)
				   : line_from_3_11(&table, code->first_line, position);
}
