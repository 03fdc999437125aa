#include "runtimes/v8/code_reader.h"

#include "runtimes/v8/deoptimisation.h"
#include "runtimes/v8/maglev.h"

/* How far before an instruction its object may begin, and at what multiples. */
#define MAX_CODE_SIZE MIB
#define HEADER_ALIGNMENT 16
#define SEARCH_STEP (4 * KIB)
#define MAX_FALSE_HEADERS 256
#define ADDRESS_BITS 48

#define MAX_INLININGS 4096

/* The low bits of a Code object's flags. */
#define KIND_MASK 15

/* V8's InliningPosition: a SourcePosition, and an index of the literals, which is padded. */
#define INLINING_SIZE 16
#define INLINES_ITSELF (-1)

static struct cursor read_bytes(struct v8_code_reader *reader, uint64_t array, struct buffer *copy)
{
	return v8_heap_array(reader->heap, array, V8_ARRAY_ITEMS, 1, copy);
}

static struct error *keep(struct v8_code_reader *reader, struct v8_code *code,
			  struct v8_code **found)
{
	struct arena *arena = &reader->heap->known;

	code->row_count = reader->rows.count;
	if (code->row_count)
		TRY_ALLOC(code->rows = arena_copy(arena, reader->rows.items,
						  code->row_count * sizeof(*code->rows)));
	TRY_ALLOC(!reader->copies[0].failed && !reader->copies[1].failed);
	/* If the collector has come in between, some of this may be of another object. */
	if (code->fingerprint && code->fingerprint == v8_code_read_fingerprint(reader->heap, code))
		TRY_ALLOC(*found = arena_copy(arena, code, sizeof(*code)));
	return NULL;
}

struct error *v8_code_read_bytecode(struct v8_code_reader *reader, uint64_t bytecode,
				    struct v8_code **found)
{
	struct v8_heap *heap = reader->heap;
	struct v8_code code = { bytecode - V8_OBJECT_TAG, .kind = V8_CODE_BYTECODE,
				.bytecode = bytecode };

	*found = NULL;
	if (v8_heap_type(heap, bytecode) != heap->build->code.bytecode_type)
		return NULL;
	code.start = code.header + heap->build->code.bytecode_start;
	code.end =
		code.start + (uint32_t)V8_INTEGER(v8_heap_member(heap, bytecode, V8_ARRAY_LENGTH));
	code.fingerprint = v8_code_read_fingerprint(heap, &code);
	TRY(v8_code_read_rows(reader, bytecode, &reader->rows));
	return keep(reader, &code, found);
}

static struct error *read_baseline(struct v8_code_reader *reader, uint64_t table,
				   struct v8_code *code)
{
	const struct v8_build *build = reader->heap->build;
	struct cursor bytecode;

	code->kind = V8_CODE_BASELINE;
	TRY(v8_code_read_rows(reader, code->bytecode, &reader->bytecode_rows));
	bytecode = v8_heap_array(reader->heap, code->bytecode, build->code.bytecode_start, 1,
				 &reader->copies[1]);
	return v8_positions_of_baseline(build, read_bytes(reader, table, &reader->copies[0]),
					bytecode, &reader->bytecode_rows, &reader->rows);
}

/* The literals begin with the functions that were inlined. */
static struct error *read_inlinings(struct v8_code_reader *reader, struct cursor data,
				    struct v8_code *code)
{
	struct v8_heap *heap = reader->heap;
	const struct v8_code_layout *at = &heap->build->code;
	const int32_t function_count =
		(int32_t)v8_deoptimisation_number(data, at->data_inlined_count);
	struct cursor from = read_bytes(reader, v8_deoptimisation_item(data, at->data_inlinings),
					&reader->copies[0]);
	struct v8_inlining *inlinings;

	code->inlining_count = MIN(cursor_left(&from) / INLINING_SIZE, MAX_INLININGS);
	if (!code->inlining_count)
		return NULL;
	code->inlinings = inlinings =
		arena_alloc(&heap->known, code->inlining_count * sizeof(*inlinings));
	TRY_ALLOC(inlinings);
	for (uint32_t i = 0; i < code->inlining_count; i++) {
		const struct v8_position call = v8_position_of(cursor_u64(&from));
		const int32_t index = (int32_t)cursor_u64(&from);

		inlinings[i] =
			(struct v8_inlining){ index == INLINES_ITSELF ? code->function : NULL,
					      call };
		if (index >= 0 && index < function_count)
			TRY(v8_functions_read(reader->functions,
					      v8_deoptimisation_literal(heap, data, index),
					      &inlinings[i].function));
	}
	return NULL;
}

/* The exits for calls come after the eager ones, and TurboFan notes here where their calls are. */
static struct error *read_exits(struct v8_heap *heap, struct cursor data, struct v8_code *code)
{
	const size_t base = heap->build->code.data_inlinings;
	const uint64_t eager = v8_deoptimisation_number(data, base + V8_DATA_EAGER_COUNT);
	const uint64_t lazy = v8_deoptimisation_number(data, base + V8_DATA_LAZY_COUNT);
	const uint32_t first = v8_deoptimisation_number(data, base + V8_DATA_EXITS_OFFSET);
	uint32_t *returns;

	if (!lazy || data.size / V8_WORD != base + V8_DATA_EXITS + (eager + lazy) * V8_EXIT_WORDS)
		return NULL;
	TRY_ALLOC(code->exit_returns = returns =
			  arena_alloc(&heap->known, lazy * sizeof(*returns)));
	code->exits_offset = first + eager * V8_EXIT_SIZE;
	code->exit_count = lazy;
	for (size_t i = 0; i < lazy; i++) {
		returns[i] = v8_deoptimisation_exit(heap->build, data, eager + i, V8_EXIT_RETURN);
		if (returns[i] >= first)
			returns[i] = 0;
	}
	return NULL;
}

static struct error *read_optimised(struct v8_code_reader *reader, uint64_t object,
				    uint64_t data_object, uint64_t table, struct v8_code *code)
{
	struct v8_heap *heap = reader->heap;
	const struct v8_code_layout *at = &heap->build->code;
	const struct cursor data =
		v8_heap_array(heap, data_object, V8_ARRAY_ITEMS, V8_WORD, &reader->copies[1]);

	code->shared = v8_deoptimisation_item(data, at->data_shared);
	if (at->wrapper_shared &&
	    v8_heap_type(heap, code->shared) != heap->build->layout.shared_type)
		code->shared = v8_heap_member(heap, code->shared, at->wrapper_shared);
	TRY(v8_functions_read(reader->functions, code->shared, &code->function));
	if (!code->function)
		return NULL;
	code->kind = V8_CODE_OPTIMISED;
	TRY(read_exits(heap, data, code));
	if (at->maglev_kind &&
	    (v8_heap_member(heap, object, at->code_flags) & KIND_MASK) == at->maglev_kind)
		return v8_maglev_read(reader, data, code);
	TRY(read_inlinings(reader, data, code));
	return v8_positions_decode(read_bytes(reader, table, &reader->copies[0]), &reader->rows);
}

/* Gives the Code object, and sets the bounds, if @code->header is truly that of some code. */
static uint64_t find_object(struct v8_heap *heap, struct v8_code *code)
{
	const struct v8_code_layout *at = &heap->build->code;
	const uint64_t header = code->header + V8_OBJECT_TAG;
	uint64_t object = header;

	code->start = code->header + at->code_start;
	if (at->stream_code) {
		object = v8_heap_member(heap, header, at->stream_code);
		if (v8_heap_member(heap, object, at->code_stream) != header)
			return 0;
		code->start = v8_heap_member(heap, object, at->code_start);
	}
	code->end = code->start + (uint32_t)v8_heap_member(heap, object, at->code_size);
	return code->start - code->header < V8_FINGERPRINT_SIZE ? object : 0;
}

/*
 * V8 finds this from a bitmap or a list whose layout it does not publish. But each piece of code
 * follows a header, which begins with a map of its type and another object.
 */
static uint64_t search_back(struct v8_heap *heap, uint64_t address, struct v8_code *code)
{
	uint64_t words[SEARCH_STEP / V8_WORD], end = address - address % HEADER_ALIGNMENT;
	unsigned false_count = 0;

	while (end && address - end < MAX_CODE_SIZE) {
		const uint64_t start = (end - 1) / SEARCH_STEP * SEARCH_STEP;

		if (!runtime_memory_read(heap->memory, start, words, end - start))
			break;
		for (; end > start; end -= HEADER_ALIGNMENT) {
			const uint64_t *header = &words[(end - HEADER_ALIGNMENT - start) / V8_WORD];
			uint64_t object;

			if (!V8_IS_OBJECT(header[0]) || !V8_IS_OBJECT(header[1]) ||
			    (header[0] | header[1]) >> ADDRESS_BITS)
				continue;
			code->header = end - HEADER_ALIGNMENT;
			if (v8_heap_type_of_map(heap, header[0]) == heap->build->code.header_type &&
			    (object = find_object(heap, code)))
				return object;
			if (++false_count == MAX_FALSE_HEADERS)
				return 0;
		}
	}
	return 0;
}

struct error *v8_code_read_around(struct v8_code_reader *reader, uint64_t address,
				  struct v8_code **found)
{
	struct v8_heap *heap = reader->heap;
	struct v8_code code = { 0 };
	const uint64_t object = search_back(heap, address, &code);
	uint64_t data, table;

	*found = NULL;
	if (!object || address < code.start || address >= code.end)
		return NULL;
	code.fingerprint = v8_code_read_fingerprint(heap, &code);
	data = v8_heap_member(heap, object, heap->build->code.code_data);
	table = v8_heap_member(heap, object, heap->build->code.code_positions);
	code.bytecode = v8_code_unwrap_bytecode(heap, data);
	reader->rows.count = 0;
	TRY(code.bytecode ? read_baseline(reader, table, &code)
			  : read_optimised(reader, object, data, table, &code));
	v8_heap_refresh(heap);
	return find_object(heap, &code) == object ? keep(reader, &code, found) : NULL;
}

void v8_code_reader_deinit(struct v8_code_reader *reader)
{
	buffer_deinit(&reader->copies[0]);
	buffer_deinit(&reader->copies[1]);
	vector_deinit(&reader->rows);
	vector_deinit(&reader->bytecode_rows);
}

struct error *v8_code_read_owner(struct v8_code_reader *reader, const struct v8_code *code,
				 uint64_t shared, struct v8_function **owner)
{
	const bool has_it =
		code->kind == V8_CODE_OPTIMISED
			? shared == code->shared
			: code->bytecode &&
				  v8_code_find_bytecode(reader->heap, shared) == code->bytecode;

	*owner = NULL;
	return has_it ? v8_functions_read(reader->functions, shared, owner) : NULL;
}
