#include "formats/perf_data/order.h"

/* Beyond this, reading a record a second time costs less than its memory does. */
#define ENOUGH_BYTES (32 * MIB)

#define MAX_BYTES (256 * MIB)
#define MAX_RECORDS (1 << 20)

static bool is_before(const struct perf_waiting_record *a, const struct perf_waiting_record *b)
{
	return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->sequence < b->sequence;
}

struct error *perf_order_add(struct perf_order *order, const struct perf_source *source,
			     const struct perf_raw_record *record, uint64_t time_ns)
{
	struct perf_waiting_record new = { .time_ns = time_ns,
					   .sequence = order->added++,
					   .source = source,
					   .position = record->position,
					   .size = record->bytes.size };
	size_t at = order->heap.count;
	struct perf_waiting_record *heap;

	TRY_ALLOC(vector_reserve(&order->heap, at + 1));
	if (record->position == PERF_NO_POSITION || source->blocks->used_bytes <= ENOUGH_BYTES) {
		perf_block_hold(record->block);
		new.block = record->block;
		new.bytes = record->bytes.bytes;
	}
	heap = order->heap.items;
	for (; at && is_before(&new, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = new;
	order->heap.count++;
	return NULL;
}

bool perf_order_is_full(const struct perf_order *order, const struct perf_blocks *blocks,
			size_t source_count)
{
	/* Each source holds two blocks, whatever waits. */
	return order->heap.count > MAX_RECORDS ||
	       (order->heap.count &&
		blocks->used_bytes > MAX_BYTES + 2 * source_count * PERF_BLOCK_SIZE);
}

static struct perf_waiting_record pop(struct perf_order *order)
{
	struct perf_waiting_record *heap = order->heap.items;
	size_t count = --order->heap.count, at = 0;
	const struct perf_waiting_record first = heap[0], last = heap[count];

	for (size_t child = 1; child < count; child = 2 * at + 1) {
		child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
		if (!is_before(&heap[child], &last))
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = last;
	return first;
}

struct error *perf_order_take(struct perf_order *order, struct cursor *record, uint64_t *time_ns)
{
	const struct perf_waiting_record first = pop(order);
	struct buffer *scratch = &order->scratch;

	perf_block_release(order->last_block);
	order->last_block = first.block;
	*time_ns = first.time_ns;
	if (likely(first.block && (uintptr_t)first.bytes % sizeof(uint64_t) == 0)) {
		*record = cursor_over(first.bytes, first.size);
		return NULL;
	}
	scratch->size = 0;
	if (first.block)
		buffer_add(scratch, first.bytes, first.size);
	else
		TRY(perf_source_read_at(first.source,
					(struct perf_file_section){ first.position, first.size },
					scratch));
	TRY_ALLOC(!scratch->failed);
	*record = cursor_over(scratch->bytes, scratch->size);
	return NULL;
}

void perf_order_deinit(struct perf_order *order)
{
	vector_for_each(waiting, &order->heap)
		perf_block_release(waiting->block);
	perf_block_release(order->last_block);
	vector_deinit(&order->heap);
	buffer_deinit(&order->scratch);
}
