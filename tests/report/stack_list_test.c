#include "tests/report/profile_fixture.h"

TEST(stacks_come_leaf_first_and_the_dearest_last)
{
	OWNED(made_free) struct made *made = made_new();

	made->options.delimiter = true;
	made_sample(made, "main write sys_write@" MODULE_KERNEL, 1);
	made_sample(made, "main write sys_write@" MODULE_KERNEL, 1);
	made->next.sample.stack.end = STACK_NO_RULE;
	made_sample(made, "blob", 1);
	assert_ok(stage_take(made->summary, &(struct event){ EVENT_LOSS, .loss.count = 7 }));
	ck_assert_str_eq(made_view(made, "stacks"),
			 "# 3 samples of event 'cpu-clock' in 2 stacks\n\n"
			 "  blob\n  [no_rule]\n    app\n    1\n\n"
			 "  sys_write\n  --\n  write\n  main\n    app\n    2\n\n"
			 "  [lost samples]\n    7\n\n");
}

TEST(stacks_of_waits_give_their_time_and_can_name_the_process)
{
	OWNED(made_free) struct made *made = made_new();

	assert_ok(sort_order_parse("pid", &made->options.order));
	made_trigger(made, 1, "offcpu-time");
	made_sample(made, "sleep", 1500000000);
	assert_holds(made_view(made, "stacks"), "  sleep\n    app [10]\n    1 (1.500 s)\n");
}
