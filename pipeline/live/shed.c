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

static struct error *add_loss(struct batch *batch, uint64_t time_ns, struct loss loss)
{
	const struct event event = { .type = EVENT_LOSS, .time_ns = time_ns, .loss = loss };

	return loss.count ? batch_add(batch, &event) : NULL;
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
				 .user_chain_end = STACK_TRUNCATED };
}

struct error *shed(const struct batch *batch, enum shed_level level, uint64_t time_ns,
		   struct batch *light)
{
	struct loss dropped = { LOSS_SAMPLES }, shortened = { LOSS_STACK_BYTES };

	vector_for_each(entry, &batch->entries) {
		struct event event = *entry->event;
		uint8_t room[SHED_STACK_BYTES];
		struct snapshot snapshot;

		if (event.type == EVENT_SAMPLE && level == SHED_SAMPLES) {
			if (!event.sample.wait_state) {
				dropped.count++;
				continue;
			}
			drop_stacks(&event.sample);
			shortened.count++;
		}
		if (event.type == EVENT_SAMPLE && event.sample.snapshot) {
			snapshot = *event.sample.snapshot;
			event.sample.snapshot = &snapshot;
			shortened.count += shorten(&snapshot, room);
		}
		TRY(batch_add(light, &event));
	}
	TRY(add_loss(light, time_ns, dropped));
	return add_loss(light, time_ns, shortened);
}
