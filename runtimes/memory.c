#include "runtimes/memory.h"

#include "core/cursor.h"
#include "modules/process_memory.h"

/* With the largest stack, this still fits in a record of a recording. */
#define MAX_LOG_BYTES (4 * MIB)

static bool read_logged(const struct runtime_memory *memory, uint64_t address, void *to,
			size_t size)
{
	size_t rank = vector_rank(&memory->logged, address);
	const struct logged_read *read = rank ? &memory->logged.items[rank - 1] : NULL;

	if (!read || size > read->size || address - read->address > read->size - size)
		return false;
	memcpy(to, read->bytes + (address - read->address), size);
	return true;
}

bool runtime_memory_read(struct runtime_memory *memory, uint64_t address, void *to, size_t size)
{
	if (!memory->is_live)
		return read_logged(memory, address, to, size);
	if (process_memory_read(memory->tid, address, to, size) != size)
		return false;
	if (memory->log.size + size <= MAX_LOG_BYTES) {
		buffer_varint(&memory->log, address);
		buffer_varint(&memory->log, size);
		buffer_add(&memory->log, to, size);
	}
	return true;
}

static int compare_reads(const void *left, const void *right)
{
	const struct logged_read *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->size, b->size);
}

struct error *runtime_memory_begin(struct runtime_memory *memory, uint32_t tid, const uint8_t *log,
				   size_t log_size)
{
	struct cursor from = cursor_over(log, log_size);

	TRY_ALLOC(!memory->log.failed);
	memory->tid = tid;
	memory->log.size = memory->logged.count = 0;
	while (cursor_left(&from)) {
		struct logged_read read = { cursor_varint(&from) };

		read.size = cursor_varint(&from);
		read.bytes = cursor_bytes(&from, read.size);
		if (from.failed)
			break;
		TRY_ALLOC(vector_push(&memory->logged, read));
	}
	vector_sort(&memory->logged, compare_reads);
	return NULL;
}

void runtime_memory_deinit(struct runtime_memory *memory)
{
	buffer_deinit(&memory->log);
	vector_deinit(&memory->logged);
}
