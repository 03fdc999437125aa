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
	made->event = "cpu-clock";
	ck_assert_str_eq(made_view(made, "folded"), "app;main 301\n");
}

TEST(unknown_event_is_refused_with_those_that_there_are)
{
	OWNED(made_free) struct made *made = made_new();
	const struct profile_event *event;

	made_trigger(made, 1, "cycles");
	assert_fails(profile_find_event(profile_of(made->profile), "cpu", &event),
		     "no event 'cpu'; it has cpu-clock, cycles");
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
