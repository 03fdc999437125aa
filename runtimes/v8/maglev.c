#include "runtimes/v8/maglev.h"

#include "runtimes/v8/deoptimisation.h"
#include "runtimes/v8/translation.h"

#define MAX_SAFEPOINTS 16384
#define MAX_FUNCTIONS 64
#define MAX_OPERATIONS MIB

/* The head of the table, which follows the instructions: see V8's maglev-safepoint-table.h. */
struct table_head {
	uint32_t stack_slots, count;
	uint32_t has_translations : 1, registers_size : 3, offset_size : 3, index_size : 3;
	uint32_t tagged_slots;
};

struct source {
	uint32_t literal;
	struct v8_function *function;
	v8_row_list rows; /* of its bytecode */
};

struct maglev {
	struct v8_code_reader *reader;
	struct v8_code *code;
	struct cursor data, translations;
	size_t budget;
	struct buffer table, translation_bytes;
	VECTOR(struct v8_inlining) inlinings;
	size_t source_count;
	struct source sources[MAX_FUNCTIONS];
};

static void maglev_deinit(struct maglev *maglev)
{
	buffer_deinit(&maglev->table);
	buffer_deinit(&maglev->translation_bytes);
	vector_deinit(&maglev->inlinings);
	for (size_t i = 0; i < maglev->source_count; i++)
		vector_deinit(&maglev->sources[i].rows);
}

/* *@found is NULL if there are too many. */
static struct error *find_source(struct maglev *maglev, uint32_t literal, struct source **found)
{
	struct v8_code_reader *reader = maglev->reader;
	uint64_t shared;

	for (*found = maglev->sources; *found < maglev->sources + maglev->source_count; ++*found) {
		if ((*found)->literal == literal)
			return NULL;
	}
	if (maglev->source_count == MAX_FUNCTIONS) {
		*found = NULL;
		return NULL;
	}
	maglev->source_count++;
	(*found)->literal = literal;
	shared = v8_deoptimisation_literal(reader->heap, maglev->data, literal);
	TRY(v8_code_read_rows(reader, v8_code_find_bytecode(reader->heap, shared),
			      &(*found)->rows));
	return v8_functions_read(reader->functions, shared, &(*found)->function);
}

/* Leaves *@position alone if the translation of that exit cannot be read. */
static struct error *translate(struct maglev *maglev, uint64_t exit, struct v8_position *position)
{
	const struct v8_build *build = maglev->reader->heap->build;
	struct v8_translated_call calls[V8_MAX_TRANSLATED_CALLS];
	const size_t count = v8_translation_read(
		maglev->translations,
		v8_deoptimisation_exit(build, maglev->data, exit, V8_EXIT_TRANSLATION),
		&maglev->budget, calls);
	struct v8_position at = *position;

	for (size_t i = 0; i < count; i++) {
		struct source *source;

		TRY(find_source(maglev, calls[i].function, &source));
		if (!source || (!i && source->function != maglev->code->function))
			return NULL;
		if (i)
			TRY_ALLOC(vector_push(&maglev->inlinings,
					      (struct v8_inlining){ source->function, at }));
		at = v8_position_at(source->rows.items, source->rows.count,
				    MAX(calls[i].bytecode_offset, 0), *position);
		at.inlining = i ? maglev->inlinings.count : 0;
	}
	*position = at;
	return NULL;
}

/* A safepoint has the offset that its call returns to. The other two numbers are one too high. */
static struct error *read_safepoint(struct maglev *maglev, const struct table_head *head,
				    struct cursor *from)
{
	const uint64_t offset = cursor_uint(from, head->offset_size);
	const uint64_t exit = cursor_uint(from, head->index_size);
	const uint64_t stub = cursor_uint(from, head->offset_size) - 1;
	const uint64_t stub_index = (stub - maglev->code->exits_offset) / V8_EXIT_SIZE;
	const struct v8_row after = { offset, { V8_NO_POSITION } };
	struct v8_row call = { offset - 1, after.position };
	v8_row_list *rows = &maglev->reader->rows;

	cursor_skip(from, 1ULL + head->registers_size);
	if (!exit || !offset || (rows->count && offset <= rows->items[rows->count - 1].offset))
		return NULL;
	TRY(translate(maglev, exit - 1, &call.position));
	TRY_ALLOC(vector_push(rows, call) && vector_push(rows, after));
	if (stub_index < maglev->code->exit_count)
		maglev->code->exit_returns[stub_index] = offset;
	return NULL;
}

struct error *v8_maglev_read(struct v8_code_reader *reader, struct cursor data,
			     struct v8_code *code)
{
	CLEANUP(maglev_deinit)
	struct maglev maglev = { reader, code, data, .budget = MAX_OPERATIONS };
	struct v8_heap *heap = reader->heap;
	struct table_head head;
	struct cursor from;
	uint8_t *bytes;
	size_t size;

	if (!runtime_memory_read(heap->memory, code->end, &head, sizeof(head)) ||
	    !head.has_translations || head.count > MAX_SAFEPOINTS)
		return NULL;
	size = head.count * (2ULL * head.offset_size + head.index_size + 1 + head.registers_size);
	TRY_ALLOC(bytes = buffer_room(&maglev.table, size));
	if (!runtime_memory_read(heap->memory, code->end + sizeof(head), bytes, size))
		return NULL;
	maglev.translations =
		v8_heap_array(heap, v8_deoptimisation_item(data, V8_DATA_TRANSLATIONS),
			      V8_ARRAY_ITEMS, 1, &maglev.translation_bytes);
	TRY_ALLOC(vector_push(&reader->rows, (struct v8_row){ 0, { V8_NO_POSITION } }));
	for (from = cursor_over(bytes, size); cursor_left(&from);)
		TRY(read_safepoint(&maglev, &head, &from));
	code->inlining_count = maglev.inlinings.count;
	if (code->inlining_count)
		TRY_ALLOC(code->inlinings =
				  arena_copy(&heap->known, maglev.inlinings.items,
					     code->inlining_count * sizeof(*code->inlinings)));
	return NULL;
}
