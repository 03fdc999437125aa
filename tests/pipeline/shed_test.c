#include "pipeline/live/shed.h"
#include "tests/support/unit.h"

static const uint8_t stack[3 * SHED_STACK_BYTES];

/* A mapping, a shallow sample, and a deep one in two ranges. */
static void fill(struct batch *batch)
{
	const struct snapshot shallow = { .range_count = 1, .ranges = { { 0x1000, stack, 100 } } };
	const struct snapshot deep = {
		.range_count = 2,
		.ranges = { { 0x1000, stack, 1000 }, { 0x9000, stack, sizeof(stack) } },
	};
	const struct event events[] = {
		{ EVENT_MAPPING, .mapping.path = "/bin/sh" },
		{ EVENT_SAMPLE, .sample.snapshot = &shallow },
		{ EVENT_SAMPLE, .sample.snapshot = &deep },
	};

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		ck_assert_ptr_null(batch_add(batch, &events[i]));
}

static const struct event *event_at(const struct batch *batch, size_t index)
{
	ck_assert_uint_lt(index, batch->entries.count);
	return batch->entries.items[index].event;
}

TEST(shedding_stacks_keeps_every_sample_and_counts_those_that_it_cuts)
{
	CLEANUP(batch_deinit) struct batch batch = { 0 };
	CLEANUP(batch_deinit) struct batch light = { 0 };

	fill(&batch);
	ck_assert_ptr_null(shed(&batch, SHED_STACKS, 1, &light));
	ck_assert_uint_eq(event_at(&light, 1)->sample.snapshot->ranges[0].size, 100);
	ck_assert_uint_eq(event_at(&light, 2)->sample.snapshot->ranges[0].size, 1000);
	ck_assert_uint_eq(event_at(&light, 2)->sample.snapshot->ranges[1].size, 3096);
	ck_assert_int_eq(event_at(&light, 3)->loss.kind, LOSS_STACK_BYTES);
	ck_assert_uint_eq(event_at(&light, 3)->loss.count, 1);
}

TEST(shedding_samples_keeps_the_mappings_and_counts_the_samples)
{
	CLEANUP(batch_deinit) struct batch batch = { 0 };
	CLEANUP(batch_deinit) struct batch light = { 0 };

	fill(&batch);
	ck_assert_ptr_null(shed(&batch, SHED_SAMPLES, 1, &light));
	ck_assert_uint_eq(light.entries.count, 2);
	ck_assert_str_eq(event_at(&light, 0)->mapping.path, "/bin/sh");
	ck_assert_int_eq(event_at(&light, 1)->loss.kind, LOSS_SAMPLES);
	ck_assert_uint_eq(event_at(&light, 1)->loss.count, 2);
}

TEST(shedding_samples_keeps_the_time_of_a_wait)
{
	const struct snapshot snapshot = { .range_count = 1, .ranges = { { 0x1000, stack, 100 } } };
	const struct event wait = { EVENT_SAMPLE, .sample = { .period = 7,
							      .wait_state = WAIT_DISK,
							      .snapshot = &snapshot } };
	CLEANUP(batch_deinit) struct batch batch = { 0 };
	CLEANUP(batch_deinit) struct batch light = { 0 };

	assert_ok(batch_add(&batch, &wait));
	assert_ok(shed(&batch, SHED_SAMPLES, 1, &light));
	ck_assert_uint_eq(event_at(&light, 0)->sample.period, 7);
	ck_assert_int_eq(event_at(&light, 0)->sample.wait_state, WAIT_DISK);
	ck_assert_ptr_null(event_at(&light, 0)->sample.snapshot);
	ck_assert_int_eq(event_at(&light, 0)->sample.user_chain_end, STACK_TRUNCATED);
	ck_assert_int_eq(event_at(&light, 1)->loss.kind, LOSS_STACK_BYTES);
}
