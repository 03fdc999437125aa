#include "formats/perf_data/simpleperf_waits.h"

#include "core/cleanup.h"

#define MAX_HELD_BYTES (256 * MIB)

struct error *simpleperf_waits_begin(struct simpleperf_waits *waits, const struct event *event,
				     struct cursor record)
{
	OWNED(free) struct simpleperf_wait *wait = NULL;

	/* Every CPU's idle task has this id, and none of them waits for anything. */
	if (!event->tid)
		return NULL;
	if (waits->held_bytes > MAX_HELD_BYTES) {
		waits->dropped_count++;
		return NULL;
	}
	TRY_ALLOC(wait = malloc(sizeof(*wait) + record.size));
	*wait = (struct simpleperf_wait){ .start_ns = event->time_ns,
					  .chain_end = event->sample.user_chain_end,
					  .size = record.size };
	cursor_copy(&record, wait->record, record.size);
	TRY_ALLOC(map_set(&waits->by_tid, event->tid, wait));
	waits->held_bytes += TAKE(wait)->size;
	return NULL;
}

static struct simpleperf_wait *take_out(struct simpleperf_waits *waits, uint32_t tid)
{
	struct simpleperf_wait *wait = map_remove(&waits->by_tid, tid);

	waits->held_bytes -= wait->size;
	return wait;
}

struct simpleperf_wait *simpleperf_waits_follow(struct simpleperf_waits *waits,
						const struct event *event)
{
	struct simpleperf_wait *wait = map_get(&waits->by_tid, event->tid);
	bool is_switch = event->type == EVENT_SWITCH;

	if (!wait)
		return NULL;
	if (event->type == EVENT_SAMPLE || (is_switch && event->context_switch.kind == SWITCH_IN))
		return take_out(waits, event->tid);
	if (is_switch && event->context_switch.kind == SWITCH_OUT_PREEMPTED)
		wait->state = WAIT_PREEMPTED;
	/* A new thread has the id, so the old one left the CPU for good. */
	if (event->type == EVENT_FORK)
		free(take_out(waits, event->tid));
	return NULL;
}

uint64_t simpleperf_waits_unended(const struct simpleperf_waits *waits)
{
	return waits->by_tid.count + waits->dropped_count;
}

void simpleperf_waits_deinit(struct simpleperf_waits *waits)
{
	map_for_each(slot, &waits->by_tid)
		free(slot->pointer);
	map_deinit(&waits->by_tid);
}
