#include "pipeline/live/shed.h"

/* A deep stack's pages would all stay, so what is left of them goes to @room. */
static bool shorten(struct snapshot *snapshot, uint8_t room[SHED_STACK_BYTES])
{
	size_t left = SHED_STACK_BYTES;
	bool is_shortened = false;

	for (uint32_t i = 0; i < snapshot->range_count; i++) {
		struct snapshot_range *range = &snapshot->ranges[i];

		if (range->size > left) {
			range->size = left;
			snapshot->range_count = i + (left > 0);
			is_shortened = true;
		}
		left -= range->size;
		if (range->pages) {
			snapshot_range_read(range, 0, room + left, range->size);
			range->bytes = room + left;
			range->pages = NULL;
		}
	}
	return is_shortened;
}

/* One wait may stand for minutes, so its time is kept even when nothing else is. */
static void drop_stacks(struct sample *wait)
{
	*wait = (struct sample){ .trigger = wait->trigger,
				 .cpu = wait->cpu,
				 .period = wait->period,
				 .comm = wait->comm,
				 .cgroup = wait->cgroup,
				 .wait_state = wait->wait_state,
				 .goes_on = wait->goes_on,
				 .lock_doubt = wait->lock_doubt,
				 .length_ns = wait->length_ns,
				 .lock = wait->lock,
				 .user_chain_end = STACK_TRUNCATED };
}

struct error *shed(const struct batch *batch, enum shed_level level, uint64_t time_ns,
		   struct batch *light)
{
	uint64_t dropped = 0, shortened = 0;

	vector_for_each(entry, &batch->entries) {
		struct event event = *entry->event;
		uint8_t room[SHED_STACK_BYTES];
		struct snapshot snapshot;

		if (event.type == EVENT_SAMPLE && level == SHED_SAMPLES) {
			if (!event.sample.wait_state) {
				dropped++;
				continue;
			}
			drop_stacks(&event.sample);
			shortened++;
		}
		if (event.type == EVENT_SAMPLE && event.sample.snapshot) {
			snapshot = *event.sample.snapshot;
			event.sample.snapshot = &snapshot;
			shortened += shorten(&snapshot, room);
		}
		TRY(batch_add(light, &event));
	}
	TRY(batch_add_loss(light, time_ns, LOSS_SAMPLES, dropped));
	return batch_add_loss(light, time_ns, LOSS_STACK_BYTES, shortened);
}
