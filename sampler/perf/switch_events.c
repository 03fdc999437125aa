#include "sampler/perf/switch_events.h"

/* Some 20,000 records, and little enough for a user who may not lock much memory. */
#define RING_BYTES (512 * KIB)

struct error *switch_events_init(struct switch_events *switches, const id_list *cpus)
{
	switches->events = PERF_GROUP_DUMMY;
	switches->events.attr.context_switch = true;
	switches->events.attr.sample_type |= PERF_SAMPLE_CPU;
	return perf_rings_open(&switches->rings, cpus, RING_BYTES, RING_BYTES / 4);
}

void switch_events_deinit(struct switch_events *switches)
{
	perf_group_close(&switches->events);
	perf_rings_close(&switches->rings);
}

static struct error *take_record(void *attr, struct cursor record, struct drain_round *round)
{
	struct event event;

	if (!perf_ring_decode(record, attr, &event))
		return NULL;
	if (event.type == EVENT_LOSS)
		event.loss.kind = LOSS_SWITCHES;
	return drain_round_add(round, &event);
}

struct error *switch_events_drain(struct switch_events *switches, struct drain_round *round)
{
	vector_for_each(ring, &switches->rings)
		TRY(perf_ring_read(ring, take_record, &switches->events.attr, round));
	return NULL;
}
