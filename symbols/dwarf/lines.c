#include "symbols/dwarf/lines.h"

#include <dwarf.h>

#define MAX_LENGTH_SIZE 12

/* A sequence can go on through many functions, and those that get folded are short. */
#define MAX_COMPARED_ROWS 1024

/* The state machine of DWARF 5, section 6.2, less what no profile shows. */
struct line_program {
	struct cursor program;
	uint8_t instruction_size;
	int8_t line_base;
	uint8_t line_range;
	uint8_t opcode_base;
	const uint8_t *operand_counts;

	struct line_row row;
	size_t sequence_start;
	struct lines *lines;
};

static const struct line_row first_row = { .file = 1, .line = 1 };

/* @table follows the table's length. */
static bool read_header(struct line_program *state, struct cursor table, size_t offset_size)
{
	uint16_t version = cursor_u16(&table);
	struct cursor header;

	cursor_skip(&table, version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
	header = cursor_slice(&table, cursor_uint(&table, offset_size));
	state->program = table;
	state->instruction_size = cursor_u8(&header);
	cursor_skip(&header, version >= 4 ? 2 : 1); /* operations in an instruction, and is_stmt */
	state->line_base = (int8_t)cursor_u8(&header);
	state->line_range = cursor_u8(&header);
	state->opcode_base = cursor_u8(&header);
	state->operand_counts = cursor_bytes(&header, state->opcode_base - 1);
	return !header.failed && state->line_range;
}

static bool end_sequence(struct line_program *state)
{
	struct lines *lines = state->lines;
	size_t first = state->sequence_start;
	uint64_t end = state->row.address;

	state->row = first_row;
	if (first == lines->rows.count ||
	    dwarf_file_is_discarded(lines->rows.items[first].address)) {
		lines->rows.count = first;
		return true;
	}
	state->sequence_start = lines->rows.count;
	return intervals_add(&lines->sequences, lines->rows.items[first].address, end,
			     lines->sequence_ends.count) &&
	       vector_push(&lines->sequence_ends, lines->rows.count);
}

static bool run_extended(struct line_program *state)
{
	struct cursor operands = cursor_slice(&state->program, cursor_varint(&state->program));
	uint8_t opcode = cursor_u8(&operands);

	if (opcode == DW_LNE_set_address)
		state->row.address = cursor_uint(&operands, MIN(cursor_left(&operands), 8));
	return opcode != DW_LNE_end_sequence || end_sequence(state);
}

static uint64_t advance_of(const struct line_program *state, uint8_t opcode)
{
	return (uint64_t)(opcode - state->opcode_base) / state->line_range *
	       state->instruction_size;
}

/* Returns false without memory. */
static bool step(struct line_program *state)
{
	struct cursor *program = &state->program;
	struct line_row *row = &state->row;
	uint8_t opcode = cursor_u8(program);

	if (opcode >= state->opcode_base) {
		row->address += advance_of(state, opcode);
		row->line += state->line_base + (opcode - state->opcode_base) % state->line_range;
		return vector_push(&state->lines->rows, *row);
	}
	switch (opcode) {
	case 0:
		return run_extended(state);
	case DW_LNS_copy:
		return vector_push(&state->lines->rows, *row);
	case DW_LNS_advance_pc:
		row->address += cursor_varint(program) * state->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)cursor_sleb(program);
		break;
	case DW_LNS_set_file:
		row->file = cursor_varint(program);
		break;
	case DW_LNS_const_add_pc:
		row->address += advance_of(state, UINT8_MAX);
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_u16(program);
		break;
	default:
		for (int i = 0; i < state->operand_counts[opcode - 1]; i++)
			cursor_varint(program);
	}
	return true;
}

/* libdw would run the whole program as well, so for a moment the table ends with its header. */
static Dwarf_Files *read_files(Dwarf_Die *root, uint8_t *length, size_t offset_size,
			       uint64_t header_size)
{
	Dwarf_Files *files;
	uint64_t saved;

	memcpy(&saved, length, offset_size);
	memcpy(length, &header_size, offset_size);
	if (dwarf_getsrcfiles(root, &files, NULL))
		files = NULL;
	memcpy(length, &saved, offset_size);
	return files;
}

struct error *lines_read(struct lines *lines, struct dwarf_file *reader, Dwarf_Die *root,
			 bool with_files)
{
	struct line_program state = { .row = first_row, .lines = lines };
	Dwarf_Attribute attribute;
	struct cursor cursor;
	size_t offset_size, start;
	uint64_t length;

	if (!dwarf_attr(root, DW_AT_stmt_list, &attribute))
		return NULL;
	cursor = section_cursor_at(reader->line, dwarf_file_offset(&attribute));
	if (!section_need(reader->line, cursor.position, MAX_LENGTH_SIZE))
		return NULL;
	length = dwarf_file_length(&cursor, &offset_size);
	start = cursor.position;
	if (!section_need(reader->line, start, length) ||
	    !read_header(&state, cursor_slice(&cursor, length), offset_size))
		return NULL;
	if (with_files) {
		errno = 0;
		lines->files = read_files(root, reader->line->bytes + start - offset_size,
					  offset_size, state.program.position);
		TRY_ALLOC_IN_LIBRARY(lines->files);
	}
	while (cursor_left(&state.program))
		TRY_ALLOC(step(&state));
	TRY_ALLOC(intervals_sort(&lines->sequences));
	return NULL;
}

void lines_deinit(struct lines *lines)
{
	vector_deinit(&lines->rows);
	vector_deinit(&lines->sequence_ends);
	vector_deinit(&lines->sequences);
}

/* How many rows of the table come before the sequence, or are in it and at most at @address. */
static size_t rank_in(const struct lines *lines, const struct interval *sequence, uint64_t address)
{
	size_t first = lines_first_row(lines, sequence) - lines->rows.items;

	return first + vector_rank_of(&lines->rows.items[first],
				      lines->sequence_ends.items[sequence->value] - first,
				      sizeof(struct line_row), address);
}

const struct line_row *lines_first_row(const struct lines *lines, const struct interval *sequence)
{
	return &lines->rows.items[sequence->value ? lines->sequence_ends.items[sequence->value - 1]
						  : 0];
}

const struct line_row *lines_find(const struct lines *lines, const struct interval *sequence,
				  uint64_t address)
{
	size_t rank = sequence && address < sequence->end ? rank_in(lines, sequence, address) : 0;

	if (!rank || &lines->rows.items[rank] == lines_first_row(lines, sequence))
		return NULL;
	return &lines->rows.items[rank - 1];
}

/* How far after @line of @file the nearest row of @sequence from @start on is; or UINT64_MAX. */
static uint64_t distance_of(const struct lines *lines, const struct interval *sequence,
			    uint64_t start, const char *file, uint64_t line)
{
	size_t first = rank_in(lines, sequence, start - 1);
	size_t end = lines->sequence_ends.items[sequence->value];
	uint64_t least = UINT64_MAX;

	for (size_t i = first; i < end && i < first + MAX_COMPARED_ROWS; i++) {
		const struct line_row *row = &lines->rows.items[i];
		/* Of two rows on one line, one that starts its sequence is the nearer. */
		uint64_t distance = 2 * (row->line - line) + (i != first);
		const char *row_file;

		if (row->line < line || distance >= least)
			continue;
		row_file = lines_file(lines, row->file);
		if (row_file && strcmp(row_file, file) == 0)
			least = distance;
	}
	return least;
}

const struct interval *lines_find_sequence(const struct lines *lines, uint64_t start,
					   const char *file, uint64_t line)
{
	const struct interval *best = NULL;
	uint64_t least = UINT64_MAX;

	intervals_for_each_at(sequence, &lines->sequences, start) {
		uint64_t distance = distance_of(lines, sequence, start, file, line);

		if (distance < least) {
			best = sequence;
			least = distance;
		}
	}
	return best;
}

const char *lines_file(const struct lines *lines, uint64_t number)
{
	const char *file = lines->files ? dwarf_filesrc(lines->files, number, NULL, NULL) : NULL;

	/* Before DWARF 5 the number 0 stands for no file, and libdw makes a name up for it. */
	return file && strcmp(file, "???") != 0 ? file : NULL;
}
