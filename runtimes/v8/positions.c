#include "runtimes/v8/positions.h"

/* A SourcePosition has a flag, and then two numbers, each one more than its value. */
#define IS_EXTERNAL 1
#define SOURCE_SHIFT 1
#define SOURCE_BITS 30
#define INLINING_SHIFT 31

/* The offset of the check of the stack with which every function begins. */
#define ENTRY_OFFSET (-1)

/* Wide and ExtraWide, and then the same two for the debugger. */
#define PREFIX_COUNT 4

struct v8_position v8_position_of(uint64_t bits)
{
	const uint32_t source =
		bits & IS_EXTERNAL ? 0 : bits >> SOURCE_SHIFT & (BIT(SOURCE_BITS) - 1);

	return (struct v8_position){ source - 1, (uint16_t)(bits >> INLINING_SHIFT) };
}

struct v8_position v8_position_at(const struct v8_row *rows, size_t count, uint64_t offset,
				  struct v8_position otherwise)
{
	const size_t rank = vector_rank_of(rows, count, sizeof(*rows), offset);

	return rank ? rows[rank - 1].position : otherwise;
}

/* Each row is two differences. The first is negative, and less by 1, unless a statement begins. */
struct error *v8_positions_decode(struct cursor table, v8_row_list *rows)
{
	int64_t offset = ENTRY_OFFSET;
	uint64_t bits = 0;

	rows->count = 0;
	while (cursor_left(&table)) {
		const int32_t step = (int32_t)cursor_zigzag(&table);

		offset += step < 0 ? -(step + 1) : step;
		bits += cursor_zigzag(&table);
		if (!table.failed)
			TRY_ALLOC(vector_push(
				rows, (struct v8_row){ MAX(offset, 0), v8_position_of(bits) }));
	}
	return NULL;
}

static bool skip_bytecode(const struct v8_build *build, struct cursor *bytecode)
{
	unsigned opcode = cursor_u8(bytecode), scale = 0;

	if (opcode < PREFIX_COUNT) {
		scale = 1 + opcode % 2;
		opcode = cursor_u8(bytecode);
	}
	if (opcode >= build->bytecode_count)
		return false;
	cursor_skip(bytecode, build->bytecode_sizes[scale * build->bytecode_count + opcode] - 1ULL);
	return !bytecode->failed;
}

struct error *v8_positions_of_baseline(const struct v8_build *build, struct cursor sizes,
				       struct cursor bytecode, const v8_row_list *bytecode_rows,
				       v8_row_list *rows)
{
	const struct v8_position none = { V8_NO_POSITION };
	uint64_t offset = (uint32_t)cursor_varint(&sizes); /* of the prologue's end */

	rows->count = 0;
	while (cursor_left(&sizes)) {
		struct v8_row row = { offset,
				      v8_position_at(bytecode_rows->items, bytecode_rows->count,
						     bytecode.position, none) };

		if (!skip_bytecode(build, &bytecode)) {
			rows->count = 0;
			break;
		}
		if (!rows->count ||
		    rows->items[rows->count - 1].position.source != row.position.source)
			TRY_ALLOC(vector_push(rows, row));
		offset += (uint32_t)cursor_varint(&sizes);
	}
	return NULL;
}
