#include "report/selection.h"
#include "tests/report/profile_fixture.h"

static const char *select_from_three(struct made *made, struct selection selection)
{
	made_sample(made, "main parse malloc", 1);
	made_sample(made, "main print write sys_write@" MODULE_KERNEL, 20);
	made_sample(made, "main print malloc", 300);
	assert_ok(selection_apply(&selection, profile_of(made->profile)));
	return made_view(made, "folded");
}

TEST(focus_keeps_the_stacks_that_hold_a_match)
{
	OWNED(made_free) struct made *made = made_new();
	const struct profile *profile = profile_of(made->profile);

	ck_assert_str_eq(select_from_three(made, (struct selection){ .focus = "^pr(int|ay)$" }),
			 "app;main;print;malloc 300\n"
			 "app;main;print;write;sys_write 20\n");
	ck_assert_uint_eq(profile->events.items[0].cost.weight, 320);
	ck_assert_uint_eq(profile->moments.count, 2);
	ck_assert_uint_eq(profile->stacks.items[profile->moments.items[1].stack].cost.weight, 300);
}

TEST(ignore_outweighs_focus)
{
	OWNED(made_free) struct made *made = made_new();
	struct selection selection = { .focus = "alloc", .ignore = "print" };

	ck_assert_str_eq(select_from_three(made, selection), "app;main;parse;malloc 1\n");
}

TEST(focus_sees_the_frames_that_are_left_out)
{
	OWNED(made_free) struct made *made = made_new();
	struct selection selection = { .focus = "sys_", .kinds = SELECTION_USER_KINDS };

	ck_assert_str_eq(select_from_three(made, selection), "app;main;print;write 20\n");
}

TEST(kernel_only_keeps_the_count_of_samples_without_kernel_frames)
{
	OWNED(made_free) struct made *made = made_new();

	made->next.sample.stack.end = STACK_NO_RULE;
	ck_assert_str_eq(
		select_from_three(made, (struct selection){ .kinds = SELECTION_KERNEL_KINDS }),
		"app;[no frames] 301\n"
		"app;sys_write 20\n");
}

TEST(malformed_expression_is_refused_by_its_option)
{
	assert_fails(selection_check(&(struct selection){ .ignore = "a(" }), "--ignore takes");
}

TEST(stage_judges_a_frame_again_when_its_name_arrives)
{
	OWNED(made_free) struct made *made = made_new();
	const struct selection selection = { .focus = "^late$" };
	struct frame *frame = made_nameless_frame(made, "/bin/app", 0x10);
	struct event sample = made->next;
	OWNED(stage_free) struct stage *stage = NULL;

	assert_ok(selection_stage_new(&selection, &made->catalog, NULL, &stage));
	stage->next = made->summary;
	sample.sample.stack = (struct stack){ &frame, 1 };
	assert_ok(stage_take(stage, &sample));
	ck_assert_uint_eq(summary_of(made->summary)->samples, 0);
	frame->symbol = catalog_symbol(&made->catalog, frame->module, "late", 0);
	assert_ok(stage_take(stage, &(struct event){ EVENT_NAME, .frame = frame }));
	assert_ok(stage_take(stage, &sample));
	ck_assert_uint_eq(summary_of(made->summary)->samples, 1);
}
