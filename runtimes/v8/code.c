#include "runtimes/v8/code.h"

#include "runtimes/v8/deoptimisation.h"

uint64_t v8_code_unwrap_bytecode(struct v8_heap *heap, uint64_t data)
{
	const struct v8_code_layout *at = &heap->build->code;
	uint16_t type = v8_heap_type(heap, data);

	if (type == at->code_type)
		type = v8_heap_type(heap, data = v8_heap_member(heap, data, at->code_data));
	if (type == at->interpreter_data_type)
		type = v8_heap_type(
			heap, data = v8_heap_member(heap, data, at->interpreter_data_bytecode));
	return type == at->bytecode_type ? data : 0;
}

struct error *v8_code_read_rows(struct v8_code_reader *reader, uint64_t bytecode, v8_row_list *rows)
{
	struct v8_heap *heap = reader->heap;
	uint64_t table = v8_heap_member(heap, bytecode, heap->build->code.bytecode_positions);

	return v8_positions_decode(
		v8_heap_array(heap, table, V8_ARRAY_ITEMS, 1, &reader->copies[0]), rows);
}

uint64_t v8_code_find_bytecode(struct v8_heap *heap, uint64_t shared)
{
	return v8_code_unwrap_bytecode(heap,
				       v8_heap_member(heap, shared, heap->build->code.shared_data));
}

uint64_t v8_code_read_fingerprint(struct v8_heap *heap, const struct v8_code *code)
{
	uint8_t bytes[V8_FINGERPRINT_SIZE];
	const size_t size = MIN(code->end - code->header, sizeof(bytes));

	/* What is read between two equal fingerprints is of the same code. */
	v8_heap_refresh(heap);
	if (!runtime_memory_read(heap->memory, code->header, bytes, size))
		return 0;
	return hash_bytes(bytes, size) | 1;
}

struct v8_position v8_code_position(const struct v8_code *code, uint64_t address, bool is_return)
{
	const struct v8_position none = { V8_NO_POSITION }, entry = { code->function->start };
	uint64_t offset = address - code->start;

	if (code->exit_count && offset >= code->exits_offset) {
		const uint64_t exit = (offset - code->exits_offset) / V8_EXIT_SIZE;

		if (exit >= code->exit_count || !(offset = code->exit_returns[exit]))
			return none;
		is_return = true;
	}
	if (!code->row_count || offset - is_return >= code->end - code->start)
		return none;
	return v8_position_at(code->rows, code->row_count, offset - is_return, entry);
}
