#include "report/info.h"
#include "tests/report/profile_fixture.h"

static void give(struct made *made, struct event event)
{
	assert_ok(stage_take(made->summary, &event));
}

static void end_stacks(struct made *made, const char *stack, enum stack_end end, int count)
{
	made->next.sample.stack.end = end;
	while (count--)
		made_sample(made, stack, 1);
}

static const char *explain(struct made *made)
{
	summary_explain(made->summary, &made->text);
	return buffer_string(&made->text);
}

TEST(summary_spans_from_the_header_to_the_latest_event)
{
	OWNED(made_free) struct made *made = made_new();
	const struct summary *summary = summary_of(made->summary);

	give(made, (struct event){ .type = EVENT_HEADER, .time_ns = 1000 });
	give(made, (struct event){ .type = EVENT_MAPPING, .time_ns = 0 });
	give(made, (struct event){ .type = EVENT_TICK, .time_ns = 5000 });
	ck_assert(!summary->complete);
	give(made, (struct event){ .type = EVENT_END, .time_ns = 4000 });
	ck_assert(summary->complete);
	ck_assert_uint_eq(summary_duration_ns(summary), 4000);
}

TEST(one_broken_stack_is_not_rounded_away)
{
	OWNED(made_free) struct made *made = made_new();

	end_stacks(made, "main", STACK_ROOT, 4000);
	end_stacks(made, "idle", STACK_KERNEL_ONLY, 999);
	end_stacks(made, "main", STACK_UNREADABLE, 1);
	assert_holds(explain(made), "Whole stacks: 99.9% (4999 of 5000)\n  unreadable: 1 (0.1%)");
}

TEST(summary_names_a_copy_that_would_have_been_enough)
{
	OWNED(made_free) struct made *made = made_new();

	made->next.sample.stack.needed_bytes = 300000;
	end_stacks(made, "f", STACK_TRUNCATED, 1);
	made->next.sample.stack.needed_bytes = 270000;
	end_stacks(made, "f", STACK_TRUNCATED, 1);
	assert_holds(explain(made), "--call-graph dwarf,303104\n");
}

TEST(summary_names_the_modules_where_most_stacks_end)
{
	OWNED(made_free) struct made *made = made_new();

	end_stacks(made, "f@/a.so leaf", STACK_NO_RULE, 2);
	end_stacks(made, "f@/b.so leaf", STACK_NO_RULE, 4);
	end_stacks(made, "f@/c.so leaf", STACK_NO_RULE, 1);
	end_stacks(made, "f@/d.so leaf", STACK_NO_RULE, 3);
	end_stacks(made, "f@" MODULE_UNKNOWN, STACK_NO_MODULE, 1);
	assert_holds(explain(made), " in /b.so (4), /d.so (3), /a.so (2) and 1 more\n");
	assert_holds(explain(made), " in unmapped memory (1)\n");
}

TEST(losses_add_up_by_kind)
{
	OWNED(made_free) struct made *made = made_new();

	give(made, (struct event){ .type = EVENT_LOSS, .loss = { LOSS_SAMPLES, 5 } });
	give(made, (struct event){ .type = EVENT_LOSS, .loss = { LOSS_RECORDS, 2 } });
	give(made, (struct event){ .type = EVENT_LOSS, .loss = { LOSS_SAMPLES, 6 } });
	assert_holds(explain(made), "Lost samples: 11;");
	assert_holds(explain(made), "mappings and threads: 2;");
	assert_holds(made_view(made, "text"), "# Total Lost Samples: 11\n");
}

TEST(info_json_quotes_names)
{
	OWNED(made_free) struct made *made = made_new();

	give(made, (struct event){ .type = EVENT_HEADER, .header.command_line = "a \"b\\\n\xff" });
	info_json(summary_of(made->summary), &made->text);
	assert_holds(buffer_string(&made->text),
		     "\"command_line\": \"a \\\"b\\\\\\\\x0a\\\\xff\",\n");
}
