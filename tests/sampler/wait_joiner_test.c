#include "sampler/wait_joiner.h"
#include "tests/support/unit.h"

enum {
	SLEEPER = 100,
	WAKER
};

static void add_part(struct batch *batch, uint32_t pid, uint64_t time_ns, enum waits_part part)
{
	static const struct snapshot snapshot = { .arch = ARCH_X86_64 };
	const struct waits_note note = { .tid = SLEEPER,
					 .part = part,
					 .has_waker = part == WAITS_WHOLE };
	const struct event event = { EVENT_SAMPLE, pid, pid, time_ns,
				     .sample = { .trigger = part == WAITS_WAKER,
						 .snapshot = &snapshot,
						 .payload = (const uint8_t *)&note,
						 .payload_size = sizeof(note) } };

	assert_ok(batch_add(batch, &event));
}

/* The wake-up is at 20. As from a stash, its record comes a round after the exec's. */
static bool waker_keeps_snapshot(uint32_t exec_pid, uint64_t exec_ns)
{
	const struct sampler_options options = { 0 };
	CLEANUP(wait_joiner_deinit) struct wait_joiner joiner = { &options, .waker_trigger = 1 };
	CLEANUP(batch_deinit) struct batch batch = { 0 };

	assert_ok(batch_add(&batch, &(struct event){ EVENT_EXEC, exec_pid, exec_pid, exec_ns }));
	assert_ok(wait_joiner_join(&joiner, &batch, 35));
	batch_reset(&batch);
	add_part(&batch, WAKER, 20, WAITS_WAKER);
	add_part(&batch, SLEEPER, 40, WAITS_WHOLE);
	assert_ok(wait_joiner_join(&joiner, &batch, 50));
	ck_assert_uint_eq(batch.entries.count, 2);
	ck_assert_uint_eq(batch.entries.items[0].event->pid, WAKER);
	ck_assert_ptr_nonnull(batch.entries.items[1].event->sample.snapshot);
	return batch.entries.items[0].event->sample.snapshot;
}

TEST(waker_is_not_unwound_in_a_program_that_it_started_later)
{
	ck_assert(!waker_keeps_snapshot(WAKER, 30));
	ck_assert(waker_keeps_snapshot(WAKER, 10));
	ck_assert(waker_keeps_snapshot(WAKER + WAIT_JOINER_EXEC_SLOTS, 30));
}

TEST(waker_outlasts_a_sweep_that_splits_its_wait)
{
	const struct sampler_options options = { 0 };
	CLEANUP(wait_joiner_deinit) struct wait_joiner joiner = { &options, .waker_trigger = 1 };
	CLEANUP(batch_deinit) struct batch batch = { 0 };

	add_part(&batch, WAKER, 10, WAITS_WAKER);
	add_part(&batch, SLEEPER, 20, WAITS_STACK);
	add_part(&batch, SLEEPER, 21, WAITS_END);
	add_part(&batch, SLEEPER, 30, WAITS_WHOLE);
	assert_ok(wait_joiner_join(&joiner, &batch, 40));
	ck_assert_uint_eq(batch.entries.count, 3);
	ck_assert_uint_eq(batch.entries.items[1].event->pid, WAKER);
	ck_assert_int_eq(batch.entries.items[2].event->type, EVENT_SAMPLE);
}
