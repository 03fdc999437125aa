#include "runtimes/v8/translation.h"

/* By opcode, from V8's src/deoptimizer/translation-opcode.h. */
static const uint8_t operand_counts[] = { 6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3,
					  3, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
					  1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1 };
#define MAX_OPERANDS 6

enum opcode {
	LAST_INTERPRETED_FRAME = 1, /* its operands begin with an offset and a function */
	LAST_JAVASCRIPT_FRAME = 3,  /* the others are those of built-ins */
	BEGIN_WITH_FEEDBACK = 14,
	BEGIN_WITHOUT_FEEDBACK,
	/*
	 * The next so many operations are as in the basis. Higher opcodes have that count in them.
	 */
	MATCH_BASIS = ARRAY_SIZE(operand_counts) - 1,
};

/* The operands of a beginning. The basis is an earlier translation, so many bytes before. */
enum {
	BASIS_DISTANCE,
	JAVASCRIPT_FRAME_COUNT = 2
};

struct operation {
	unsigned opcode;
	uint32_t operands[MAX_OPERANDS];
};

/* The lowest bit is the sign. */
static int32_t as_signed(uint32_t operand)
{
	return operand & 1 ? -(int32_t)(operand >> 1) : (int32_t)(operand >> 1);
}

static struct operation read_operation(struct cursor *from)
{
	struct operation operation = { cursor_u8(from) };

	if (operation.opcode > MATCH_BASIS)
		return (struct operation){ MATCH_BASIS, { operation.opcode - MATCH_BASIS - 1 } };
	for (unsigned i = 0; i < operand_counts[operation.opcode]; i++)
		operation.operands[i] = cursor_varint(from);
	return operation;
}

size_t v8_translation_read(struct cursor translations, uint64_t offset, size_t *budget,
			   struct v8_translated_call calls[V8_MAX_TRANSLATED_CALLS])
{
	struct cursor basis = translations;
	struct operation begin;
	uint32_t matching = 0;
	int32_t frames_left;
	size_t count = 0;

	cursor_seek(&translations, offset);
	begin = read_operation(&translations);
	if (begin.opcode != BEGIN_WITH_FEEDBACK && begin.opcode != BEGIN_WITHOUT_FEEDBACK)
		return 0;
	cursor_seek(&basis, offset - begin.operands[BASIS_DISTANCE]);
	read_operation(&basis);
	for (frames_left = as_signed(begin.operands[JAVASCRIPT_FRAME_COUNT]);
	     frames_left > 0 && *budget; --*budget) {
		const struct operation same = read_operation(&basis);
		struct operation operation = matching ? same : read_operation(&translations);

		if (!matching && operation.opcode == MATCH_BASIS) {
			matching = operation.operands[0];
			operation = same;
		}
		if (translations.failed || (matching && basis.failed) ||
		    count == V8_MAX_TRANSLATED_CALLS)
			return 0;
		matching -= !!matching;
		frames_left -= operation.opcode <= LAST_JAVASCRIPT_FRAME;
		if (operation.opcode <= LAST_INTERPRETED_FRAME)
			calls[count++] =
				(struct v8_translated_call){ as_signed(operation.operands[0]),
							     as_signed(operation.operands[1]) };
	}
	return frames_left ? 0 : count;
}
