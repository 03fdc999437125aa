#include "sampler/targets/pid_filter.h"
#include "tests/support/unit.h"

/* Above the kernel's limit, so that /proc has nothing to say of them. */
enum {
	TARGET = 1 << 23,
	CHILD,
	BYSTANDER
};

static void add(struct batch *batch, enum event_type type, uint32_t pid, uint32_t parent)
{
	struct event event = { type, pid, pid, .time_ns = 10 * (batch->entries.count + 1) };

	if (type == EVENT_FORK)
		event.fork = (struct fork_event){ parent, parent };
	assert_ok(batch_add(batch, &event));
}

TEST(id_that_a_bystander_reuses_is_no_longer_a_member)
{
	CLEANUP(pid_filter_deinit) struct pid_filter filter = { PID_FILTER_DESCENDANTS };
	CLEANUP(batch_deinit) struct batch batch = { 0 };

	assert_ok(pid_filter_add(&filter, TARGET));
	add(&batch, EVENT_FORK, CHILD, TARGET);
	add(&batch, EVENT_MAPPING, CHILD, 0);
	add(&batch, EVENT_MAPPING, BYSTANDER, 0);
	add(&batch, EVENT_FORK, CHILD, BYSTANDER);
	add(&batch, EVENT_MAPPING, CHILD, 0);
	add(&batch, EVENT_LOSS, BYSTANDER, 0);
	assert_ok(pid_filter_apply(&filter, &batch));
	ck_assert_uint_eq(batch.entries.count, 3);
	ck_assert_uint_eq(batch.entries.items[1].time_ns, 20);
	ck_assert_int_eq(batch.entries.items[2].event->type, EVENT_LOSS);
}

TEST(process_that_first_shows_in_a_sample_is_described_before_it)
{
	CLEANUP(pid_filter_deinit) struct pid_filter filter = { PID_FILTER_LISTED };
	CLEANUP(batch_deinit) struct batch batch = { 0 };

	add(&batch, EVENT_SAMPLE, getpid(), 0);
	assert_ok(pid_filter_apply(&filter, &batch));
	ck_assert_int_eq(batch.entries.items[0].event->type, EVENT_COMM);
	ck_assert_int_eq(batch.entries.items[1].event->type, EVENT_MAPPING);
	ck_assert_int_eq(batch.entries.items[batch.entries.count - 1].event->type, EVENT_SAMPLE);
}
