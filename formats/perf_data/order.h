/*
 * Sorts a file's records by time.
 *
 * perf empties one CPU's ring after another, so a sample may lie in the file before the mapping
 * that it needs. A queued record stays in the block that it was read into. When too many blocks are
 * held, only its position is kept, if the file allows reading it again.
 */
#pragma once

#include "formats/perf_data/source.h"

struct perf_waiting_record {
	uint64_t time_ns;
	uint64_t sequence;
	const struct perf_source *source;
	struct perf_block *block; /* held; or NULL */
	union {
		const uint8_t *bytes; /* in the block */
		uint64_t position;    /* without one */
	};
	uint16_t size;
};

/* All zeros is an empty one. */
struct perf_order {
	VECTOR(struct perf_waiting_record) heap;
	uint64_t added;
	struct perf_block *last_block; /* of the record that was taken last */
	struct buffer scratch;
};

/* Records of one time keep the order in which they are added. @source must not move. */
MUST_CHECK struct error *perf_order_add(struct perf_order *order, const struct perf_source *source,
					const struct perf_raw_record *record, uint64_t time_ns);

static inline bool perf_order_has_due(const struct perf_order *order, uint64_t time_ns)
{
	return order->heap.count && order->heap.items[0].time_ns <= time_ns;
}

/* Whether a record must be taken, due or not, to keep within the bounds on memory. */
bool perf_order_is_full(const struct perf_order *order, const struct perf_blocks *blocks,
			size_t source_count);

/* Takes the earliest record. Its bytes are aligned to 8, and valid until the next is taken. */
MUST_CHECK struct error *perf_order_take(struct perf_order *order, struct cursor *record,
					 uint64_t *time_ns);
void perf_order_deinit(struct perf_order *order);
