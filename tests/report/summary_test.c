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

TEST(info_gives_each_rate_in_the_terms_of_its_event)
{
	OWNED(made_free) struct made *made = made_new();

	made_trigger_of(made, (struct trigger){ 1, "faults", .period = 10 });
	made_trigger_of(made, (struct trigger){ 2, "heap", .period = 65536, .unit = UNIT_BYTES });
	made_trigger_of(made, (struct trigger){ 3, "waits", .period = 1, .kind = TRIGGER_WAITS });
	info_text(made->summary, &made->text);
	assert_holds(buffer_string(&made->text),
		     "Event:        faults with a period of 10, 0 samples\n"
		     "Event:        heap at an interval of up to 64.000 KiB, 0 samples\n"
		     "Event:        waits, 0 samples\n");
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

TEST(summary_advises_no_copy_that_is_not_larger)
{
	OWNED(made_free) struct made *made = made_new();

	give(made, (struct event){ EVENT_HEADER, .header = { .stack_bytes = 262144 } });
	made_trigger(made, 0, "cpu-clock");
	made->next.sample.stack.needed_bytes = 262144;
	end_stacks(made, "f", STACK_TRUNCATED, 1);
	assert_holds(explain(made), "first; they go on in another stack, which was not found\n");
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
	assert_holds(explain(made), "), the last address is in unmapped memory (1)\n");
}

TEST(summary_blames_the_build_only_where_a_file_was_mapped)
{
	OWNED(made_free) struct made *made = made_new();

	end_stacks(made, "f@/a.so", STACK_NO_MODULE, 2);
	assert_holds(explain(made), "the right build of the code was not found in /a.so (2)\n");
	end_stacks(made, "f@" MODULE_UNKNOWN, STACK_NO_MODULE, 1);
	assert_holds(explain(made), "no code, or only another build of it, was found in /a.so (2), "
				    "unmapped memory (1)\n");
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

static struct frame *sample_nameless(struct made *made, const char *path, enum frame_kind kind,
				     const char *caller, int count)
{
	struct frame key = { catalog_module(&made->catalog, path, NULL), .kind = kind };
	struct frame *frames[] = { catalog_frame(&made->catalog, &key), made_frame(made, caller) };

	while (count--)
		made_sample_of(made, frames, ARRAY_SIZE(frames), 1);
	return frames[0];
}

TEST_ROWS(summary_gives_the_remedy_for_the_module_with_most_unnamed_samples, 6)
{
	static const struct {
		const char *path;
		enum frame_kind kind;
		const char *caller, *remedy;
	} rows[] = {
		{ "/bin/\033x", FRAME_USER, "main", "6 in /bin/\\x1bx; install its debug package" },
		{ MODULE_KERNEL, FRAME_KERNEL, "main", "CAP_SYSLOG" },
		{ MODULE_VDSO, FRAME_USER, "main", "6 in [vdso]\n" },
		{ "/tmp/perf-1.map", FRAME_JIT, "main", "have its runtime write a perf map" },
		{ "/tmp/perf-1.map", FRAME_JIT, "run@/usr/bin/node", "--perf-basic-prof" },
		{ "/tmp/perf-1.map", FRAME_JIT, "run@/opt/libcoreclr.so", "PerfMapEnabled=1" },
	};
	OWNED(made_free) struct made *made = made_new();

	end_stacks(made, "main", STACK_ROOT, 1);
	sample_nameless(made, "/lib/other.so", FRAME_USER, "main", 3);
	sample_nameless(made, rows[row].path, rows[row].kind, rows[row].caller, 6);
	assert_holds(explain(made), "(10 of 10)\nNamed samples: 10.0% (1 of 10)\n  no name: 6 in ");
	assert_holds(buffer_string(&made->text), rows[row].remedy);
}

TEST(name_that_comes_late_counts_once_for_the_earlier_samples)
{
	OWNED(made_free) struct made *made = made_new();
	struct frame *frame = sample_nameless(made, "/tmp/perf-1.map", FRAME_JIT, "main", 3);

	sample_nameless(made, "/lib/other.so", FRAME_USER, "main", 1);
	frame->symbol = catalog_symbol(&made->catalog, frame->module, "late", 0);
	give(made, (struct event){ EVENT_NAME, .frame = frame });
	give(made, (struct event){ EVENT_NAME, .frame = frame });
	assert_holds(explain(made), "Named samples: 75.0% (3 of 4)\n  no name: 1 in /lib/other.so");
}

TEST(name_is_not_credited_to_a_forgotten_frame_of_the_same_id)
{
	OWNED(made_free) struct made *made = made_new();
	struct frame *frame = sample_nameless(made, "/lib/other.so", FRAME_USER, "main", 3);

	assert_ok(made->summary->forget_frames(made->summary));
	frame->symbol = catalog_symbol(&made->catalog, frame->module, "another", 0);
	give(made, (struct event){ EVENT_NAME, .frame = frame });
	assert_holds(explain(made), "Named samples: 0.0% (0 of 3)\n  no name: 3 in /lib/other.so");
}

TEST(few_unnamed_samples_get_no_remedy)
{
	OWNED(made_free) struct made *made = made_new();

	end_stacks(made, "main", STACK_ROOT, 199);
	sample_nameless(made, "/lib/other.so", FRAME_USER, "main", 1);
	ck_assert_str_eq(explain(made), "Whole stacks: 100.0% (200 of 200)\n"
					"Named samples: 99.5% (199 of 200)\n");
}
