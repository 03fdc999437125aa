#include "sampler/perf/side_band.h"

#include <errno.h>

#define MIN_RING_BYTES (32 * KIB)
/* A storm of mappings fills this in about 20 ms. */
#define MAX_RING_BYTES MIB
#define LARGE_RINGS_BYTES (16 * MIB) /* in all */

struct side_band side_band_new(void)
{
	struct perf_event_attr attr = perf_dummy_attr();

	/* Not build_id: older kernels leak it into the records of a perf that runs meanwhile. */
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = true;
	attr.read_format = PERF_GROUP_READ_LOST;
	return (struct side_band){ .events = { attr, .program_fd = -1 } };
}

/* What this user may lock can only be found by trying. */
struct error *side_band_open_rings(perf_rings *rings, const id_list *cpus, size_t most_bytes)
{
	size_t least = MAX(MIN_RING_BYTES, (size_t)sysconf(_SC_PAGESIZE)), size = MAX_RING_BYTES;

	while (size > least && (size > most_bytes || (size > SIDE_BAND_RING_BYTES &&
						      size * cpus->count > LARGE_RINGS_BYTES)))
		size /= 2;
	for (;; size /= 2) {
		struct error *error = perf_rings_open(rings, cpus, size, size / 4);

		if (!error || error->code != ENOBUFS || size <= least)
			return error;
		error_free(error);
		perf_rings_close(rings);
	}
}

struct drain {
	struct side_band *side_band;
	uint64_t gap_ns; /* from when records may be missing; or 0 */

	/* Of the ring that is being read. */
	size_t bytes;
	uint64_t last_ns;
};

static void note_gap(struct drain *drain)
{
	if (!drain->gap_ns || drain->last_ns < drain->gap_ns)
		drain->gap_ns = drain->last_ns;
}

static struct error *take_record(void *context, struct cursor record, struct drain_round *round)
{
	struct drain *drain = context;
	struct event event;

	drain->bytes += record.size;
	if (!perf_ring_decode(record, &drain->side_band->events.attr, &event))
		return NULL;
	drain->last_ns = event.time_ns;
	if (event.type != EVENT_LOSS || event.loss.kind != LOSS_RECORDS)
		return drain_round_add(round, &event);
	drain->side_band->told_lost += event.loss.count;
	note_gap(drain);
	return NULL;
}

/* The kernel reports a loss only with its next record, which may never come. So read its count. */
static struct error *report_lost(struct side_band *side_band, uint64_t gap_ns,
				 struct drain_round *round)
{
	uint64_t total = perf_group_read(&side_band->events).lost;
	uint64_t count = excess(MAX(total, side_band->told_lost), side_band->reported_lost);

	side_band->reported_lost += count;
	return batch_add_loss(round->ready, MIN(gap_ns, round->horizon_ns), LOSS_RECORDS, count);
}

struct error *side_band_drain(struct side_band *side_band, perf_rings *rings,
			      struct drain_round *round)
{
	struct drain drain = { side_band };

	vector_for_each(ring, rings) {
		drain.bytes = 0;
		TRY(perf_ring_read(ring, take_record, &drain, round));
		/* A ring that was this full may have had no room for a record. */
		if (drain.bytes > ring->control->data_size / 2)
			note_gap(&drain);
	}
	return drain.gap_ns ? report_lost(side_band, drain.gap_ns, round) : NULL;
}
