#include "runtimes/v8/text.h"

#include "core/text.h"

#define MAX_PIECES 65536
#define CHUNK_SIZE (16 * KIB)

#define HIGH_SURROGATE 0xd800U
#define LOW_SURROGATE 0xdc00U
#define SURROGATE_BITS 10
#define FIRST_PAIRED 0x10000
#define REPLACEMENT 0xfffd

/* A range of characters in a string. */
struct piece {
	uint64_t string;
	uint32_t offset, length;
};

typedef VECTOR(struct piece) piece_stack;

static uint32_t take_character(struct cursor *from, unsigned width)
{
	uint32_t high = cursor_uint(from, width), low;
	struct cursor after = *from;

	if ((high - HIGH_SURROGATE) >> (SURROGATE_BITS + 1))
		return high ?: REPLACEMENT;
	low = cursor_u16(&after);
	if (high >= LOW_SURROGATE || (low - LOW_SURROGATE) >> SURROGATE_BITS)
		return REPLACEMENT;
	*from = after;
	return FIRST_PAIRED + ((high - HIGH_SURROGATE) << SURROGATE_BITS) + low - LOW_SURROGATE;
}

void v8_text_to_utf8(struct v8_text text, struct buffer *to)
{
	struct cursor from = cursor_over(text.bytes, text.size);

	while (text.width == 1 && from.position < text.size &&
	       text.bytes[from.position] - 1U < INT8_MAX)
		from.position++;
	buffer_add(to, text.bytes, from.position); /* ASCII is as it is */
	while (cursor_left(&from) >= text.width)
		text_add_utf8(to, take_character(&from, text.width));
}

static bool read_characters(struct v8_heap *heap, uint64_t address, unsigned width,
			    struct piece piece, struct v8_text_sink *sink)
{
	uint64_t left = (uint64_t)piece.length * width;
	uint8_t chunk[CHUNK_SIZE];

	for (address += (uint64_t)piece.offset * width; left; address += sizeof(chunk)) {
		const struct v8_text text = { chunk, MIN(left, sizeof(chunk)), width };

		if (!runtime_memory_read(heap->memory, address, chunk, text.size) ||
		    !sink->take(sink, text))
			return false;
		left -= text.size;
	}
	return true;
}

/* The stack's last piece is read first. */
static bool split_cons(struct v8_heap *heap, const struct v8_string *cons, struct piece whole,
		       piece_stack *pieces)
{
	const uint32_t middle = v8_string_length_of(heap, cons->first);
	const struct piece first = { cons->first, whole.offset,
				     MIN(whole.length, excess(middle, whole.offset)) };
	const struct piece second = { cons->second, excess(whole.offset, middle),
				      whole.length - first.length };

	return (!second.length || vector_push(pieces, second)) &&
	       (!first.length || vector_push(pieces, first));
}

static bool read_piece(struct v8_heap *heap, struct piece piece, piece_stack *pieces,
		       struct v8_text_sink *sink)
{
	const uint64_t address = v8_heap_follow(heap, piece.string) - V8_OBJECT_TAG;
	struct v8_string head;
	unsigned type, width;

	if (!v8_heap_read(heap, address, &head, sizeof(head)) ||
	    (type = v8_heap_type_of_map(heap, head.map)) >= V8_FIRST_OTHER_TYPE ||
	    (uint64_t)piece.offset + piece.length > head.length)
		return false;
	width = type & V8_STRING_IS_ONE_BYTE ? 1 : 2;
	switch (type & V8_STRING_FORM) {
	case V8_STRING_SEQUENTIAL:
		return read_characters(heap, address + offsetof(struct v8_string, first), width,
				       piece, sink);
	case V8_STRING_EXTERNAL:
		return !(type & V8_STRING_IS_UNCACHED) &&
		       read_characters(heap, head.second, width, piece, sink);
	case V8_STRING_CONS:
		return split_cons(heap, &head, piece, pieces);
	case V8_STRING_SLICED:
		piece.offset += V8_INTEGER(head.second);
		break;
	case V8_STRING_THIN:
		break;
	default:
		return false;
	}
	piece.string = head.first;
	return vector_push(pieces, piece);
}

bool v8_string_read(struct v8_heap *heap, uint64_t string, uint32_t length,
		    struct v8_text_sink *sink)
{
	CLEANUP(vector_deinit) piece_stack pieces = { 0 };
	bool is_sound = vector_push(&pieces, (struct piece){ string, 0, length });

	for (size_t i = 0; is_sound && pieces.count && i < MAX_PIECES; i++)
		is_sound = read_piece(heap, pieces.items[--pieces.count], &pieces, sink);
	return is_sound && !pieces.count;
}

uint32_t v8_string_length_of(struct v8_heap *heap, uint64_t string)
{
	string = v8_heap_follow(heap, string);
	if (v8_heap_type(heap, string) >= V8_FIRST_OTHER_TYPE)
		return 0;
	return v8_heap_member(heap, string, offsetof(struct v8_string, hash)) >> 32;
}
