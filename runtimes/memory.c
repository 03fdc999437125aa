#include "runtimes/memory.h"

#include "core/clock.h"
#include "core/cursor.h"
#include "core/snapshot_range.h"
#include "modules/process_memory.h"

/* With the largest stack, this still fits in a record of a recording. */
#define MAX_LOG_BYTES (4 * MIB)

#define TIME_ADDRESS 0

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

static void log_read(struct runtime_memory *memory, uint64_t address, const void *bytes,
		     size_t size)
{
	if (memory->log.size + size <= MAX_LOG_BYTES) {
		buffer_varint(&memory->log, address);
		buffer_varint(&memory->log, size);
		buffer_add(&memory->log, bytes, size);
	}
}

static bool read_live(struct runtime_memory *memory, uint64_t address, void *to, size_t size)
{
	errno = 0;
	if (process_memory_read(memory->tid, address, to, size) == size)
		return true;
	if (errno != ESRCH || !memory->pid || memory->tid == memory->pid)
		return false;
	memory->tid = memory->pid;
	return process_memory_read(memory->tid, address, to, size) == size;
}

bool runtime_memory_read(struct runtime_memory *memory, uint64_t address, void *to, size_t size)
{
	if (!memory->is_live)
		return address != TIME_ADDRESS && read_logged(memory, address, to, size);
	if (!read_live(memory, address, to, size))
		return false;
	log_read(memory, address, to, size);
	return true;
}

/* The next page may not be mapped, so it is read only if the string goes on there. */
bool runtime_memory_read_string(struct runtime_memory *memory, uint64_t address, char *to,
				size_t size)
{
	size_t length = MIN(size - 1, SNAPSHOT_PAGE_SIZE - address % SNAPSHOT_PAGE_SIZE);
	bool is_read = runtime_memory_read(memory, address, to, length);

	if (is_read && length < size - 1 && !memchr(to, '\0', length))
		is_read = runtime_memory_read(memory, address + length, to + length,
					      size - 1 - length);
	to[is_read ? size - 1 : 0] = '\0';
	return is_read;
}

uint64_t runtime_memory_time(struct runtime_memory *memory)
{
	if (!memory->time_ns && memory->is_live) {
		memory->time_ns = clock_ns(CLOCK_MONOTONIC);
		log_read(memory, TIME_ADDRESS, &memory->time_ns, sizeof(memory->time_ns));
	} else if (!memory->time_ns) {
		read_logged(memory, TIME_ADDRESS, &memory->time_ns, sizeof(memory->time_ns));
	}
	return memory->time_ns;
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
	memory->time_ns = 0;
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
