#include "tests/report/profile_fixture.h"

TEST(folded_stacks_are_merged_sorted_and_weighed_by_period)
{
	OWNED(made_free) struct made *made = made_new();

	made_sample(made, "main b", 5);
	made_sample(made, "main a leaf", 100);
	made_sample(made, "main", 1);
	made_thread(made, 10, 11, "app");
	made_sample(made, "main a leaf", 20);
	made_thread(made, 10, 12, "a worker");
	made_sample(made, "run", 7);
	ck_assert_str_eq(made_view(made, "folded"), "a_worker;run 7\n"
						    "app;main 1\n"
						    "app;main;a;leaf 120\n"
						    "app;main;b 5\n");
}

TEST(folded_stacks_merge_functions_of_one_name)
{
	OWNED(made_free) struct made *made = made_new();

	made_sample(made, "main init@/lib/a.so", 1);
	made_sample(made, "main init@/lib/b.so", 2);
	ck_assert_str_eq(made_view(made, "folded"), "app;main;init 3\n");
}

TEST(names_cannot_forge_a_folded_frame_or_line)
{
	OWNED(made_free) struct made *made = made_new();

	made_thread(made, 10, 10, "x;y\n");
	made_sample(made, "a;b \033[2J\xff", 1);
	ck_assert_str_eq(made_view(made, "folded"), "x:y\\x0a;a:b;\\x1b[2J\\xff 1\n");
}

TEST(name_that_arrives_after_its_samples_is_used)
{
	OWNED(made_free) struct made *made = made_new();
	struct frame *frame = made_nameless_frame(made, "/tmp/perf-10.map", 0x5000);

	made_sample_of(made, &frame, 1, 1);
	frame->symbol = catalog_symbol(&made->catalog, frame->module, "compiled", 0x5000);
	assert_ok(stage_take(made->summary, &(struct event){ .type = EVENT_NAME, .frame = frame }));
	made_sample_of(made, &frame, 1, 1);
	ck_assert_str_eq(made_view(made, "folded"), "app;compiled 2\n");
}

TEST(nameless_addresses_gather_at_a_known_start)
{
	OWNED(made_free) struct made *made = made_new();

	for (uint64_t offset = 0x1010; offset <= 0x1030; offset += 0x10) {
		struct frame *frame = made_nameless_frame(made, "/lib/libz.so", offset);

		if (offset < 0x1030)
			frame->symbol = catalog_symbol(&made->catalog, frame->module, NULL, 0x1000);
		made_sample_of(made, &frame, 1, 1);
	}
	ck_assert_str_eq(made_view(made, "folded"), "app;libz.so+0x1000 2\n"
						    "app;libz.so+0x1030 1\n");
}

TEST(sample_without_frames_or_period_still_counts)
{
	OWNED(made_free) struct made *made = made_new();

	made_sample(made, "", 0);
	ck_assert_str_eq(made_view(made, "folded"), "app;[no frames] 1\n");
}

TEST(folded_stacks_hold_one_event_and_say_so)
{
	OWNED(made_free) struct made *made = made_new();

	made_sample(made, "main spin", 9);
	made_trigger(made, 1, "page-faults:u");
	made_sample(made, "main touch", 2);
	ck_assert_str_eq(made_view(made, "folded"), "app;main;spin 9\n");
	assert_holds(buffer_string(&made->noted), "--event page-faults:u");
}

TEST(broken_stack_starts_with_its_reason)
{
	OWNED(made_free) struct made *made = made_new();

	made->next.sample.stack.end = STACK_TRUNCATED;
	made_sample(made, "descend descend", 3);
	ck_assert_str_eq(made_view(made, "folded"), "app;[truncated];descend;descend 3\n");
}

TEST(delimiter_stands_between_the_user_and_kernel_halves)
{
	OWNED(made_free) struct made *made = made_new();

	made->options.delimiter = true;
	made_sample(made, "main read sys_read@" MODULE_KERNEL " copy@" MODULE_KERNEL, 1);
	made_sample(made, "kthread@" MODULE_KERNEL, 1);
	ck_assert_str_eq(made_view(made, "folded"), "app;kthread 1\n"
						    "app;main;read;-;sys_read;copy 1\n");
}

TEST(addresses_tell_the_frames_of_one_function_apart)
{
	OWNED(made_free) struct made *made = made_new();

	made->options.addresses = true;
	for (uint64_t offset = 0x1010; offset <= 0x1020; offset += 0x10) {
		struct frame *frame = made_nameless_frame(made, "/bin/app", offset);

		frame->symbol = catalog_symbol(&made->catalog, frame->module, "main", 0x1000);
		made_sample_of(made, &frame, 1, 1);
	}
	ck_assert_str_eq(made_view(made, "folded"), "app;1010 main+0x10 1\n"
						    "app;1020 main+0x20 1\n");
}
