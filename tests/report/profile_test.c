#include "tests/report/profile_fixture.h"

TEST(profile_grows_with_distinct_stacks_and_not_with_samples)
{
	OWNED(made_free) struct made *made = made_new();
	const struct profile *profile = profile_of(made->profile);

	for (int i = 0; i < 1000; i++) {
		made_sample(made, "main a leaf", 3);
		made_sample(made, "main b", 4);
	}
	ck_assert_uint_eq(profile->stacks.count, 2);
	ck_assert_uint_eq(profile->chains.nodes.count, 4);
	ck_assert_uint_eq(profile->events.items[0].cost.samples, 2000);
	ck_assert_uint_eq(profile->events.items[0].cost.weight, 7000);
}

TEST(events_of_a_second_recording_merge_by_name)
{
	OWNED(made_free) struct made *made = made_new();

	made_sample(made, "main", 1);
	made_trigger(made, 0, "cycles");
	made_sample(made, "main", 20);
	made_trigger(made, 1, "cpu-clock");
	made_sample(made, "main", 300);
	ck_assert_str_eq(made_view(made, "folded"), "app;main 301\n");
}

TEST(wall_time_is_the_first_cpu_event_and_the_waits)
{
	OWNED(made_free) struct made *made = made_with((struct profile_options){ .wall = true });

	made_sample(made, "main counted", 7);
	made_trigger_of(made, (struct trigger){ .id = 1, .name = "cycles", .frequency_hz = 1000 });
	made_sample(made, "main spin", 2345678);
	made_trigger_of(
		made, (struct trigger){ .id = 2, .name = "task-clock", .unit = UNIT_NANOSECONDS });
	made_sample(made, "main spin", 1000000);
	made_trigger(made, 3, "offcpu-time");
	made_sample(made, "main sleep", 5000000);
	ck_assert_str_eq(made_view(made, "folded"), "app;main;sleep 5000000\n"
						    "app;main;spin 1000000\n");
}

TEST(second_recording_follows_on_the_first)
{
	OWNED(made_free) struct made *made = made_new();
	const uint64_t times_ns[] = { 900, 950, 100, 130 }, expected_ns[] = { 0, 50, 50, 80 };

	for (size_t i = 0; i < ARRAY_SIZE(times_ns); i++) {
		if (i == 2)
			made_recording(made);
		made->next.time_ns = times_ns[i];
		made_sample(made, "main", 1);
		ck_assert_uint_eq(profile_of(made->profile)->moments.items[i].time_ns,
				  expected_ns[i]);
	}
	ck_assert_uint_eq(summary_duration_ns(summary_of(made->summary)), 80);
}

TEST(sample_of_an_undescribed_event_is_refused)
{
	OWNED(made_free) struct made *made = made_new();

	made->next.sample.trigger = 1;
	assert_fails(stage_take(made->summary, &made->next), "never described");
}

/* Two functions that call each other, with a sample at every 2,000th level. */
TEST(deepest_stacks_are_reported_in_every_view)
{
	enum {
		DEPTH = 100000
	};
	OWNED(made_free) struct made *made = made_new();
	static struct frame *frames[DEPTH];

	for (size_t i = 0; i < DEPTH; i++)
		frames[i] = made_frame(made, i % 2 ? "even" : "odd");
	for (size_t leaf = 0; leaf < DEPTH; leaf += 2000)
		made_sample_of(made, &frames[leaf], DEPTH - leaf, 1);
	ck_assert_uint_lt(strlen(made_view(made, "text")), 4000);
	assert_holds(made_view(made, "folded"), "even;odd 1\napp;even;odd;even");
	ck_assert_str_eq(made_rows(made, "sym", "none"), "   100.00%     0.00%  [.] even\n"
							 "   100.00%   100.00%  [.] odd\n");
	made->options.children = false;
	assert_holds(made_rows(made, "sym", "graph,callee"), "[48]  --2.00%--odd\n");
}
