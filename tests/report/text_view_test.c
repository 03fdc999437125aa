#include "tests/report/profile_fixture.h"

/* 100 in all: leaf has 70 from two callers, other has 20, and b has 10 of its own. */
static struct made *made_program(void)
{
	struct made *made = made_new();

	made_sample(made, "main a leaf@/lib/libc.so", 40);
	made_sample(made, "main a other", 20);
	made_sample(made, "main b leaf@/lib/libc.so", 30);
	made_sample(made, "main b", 10);
	return made;
}

TEST(rows_have_perfs_columns)
{
	OWNED(made_free) struct made *made = made_program();

	made->options.show_samples = true;
	made_rows(made, "comm,dso,sym", "none");
	assert_holds(buffer_string(&made->text),
		     "# Children      Self       Samples  Command  Shared Object  Symbol\n"
		     "# ........  ........  ............  .......  .............  .........\n"
		     "   100.00%     0.00%             0  app      app            [.] main\n"
		     "    70.00%    70.00%             2  app      libc.so        [.] leaf\n"
		     "    60.00%     0.00%             0  app      app            [.] a\n"
		     "    40.00%    10.00%             1  app      app            [.] b\n"
		     "    20.00%    20.00%             1  app      app            [.] other\n");
}

TEST(children_graph_shows_callees)
{
	OWNED(made_free) struct made *made = made_program();

	made->options.percent_limit = 80;
	ck_assert_str_eq(made_rows(made, "sym", "graph"),
			 "   100.00%     0.00%  [.] main\n"
			 "            |\n"
			 "            ---main\n"
			 "               |\n"
			 "               |--60.00%--a\n"
			 "               |          |\n"
			 "               |          |--40.00%--leaf\n"
			 "               |          |\n"
			 "               |           --20.00%--other\n"
			 "               |\n"
			 "                --40.00%--b\n"
			 "                          |\n"
			 "                           --30.00%--leaf\n"
			 "\n");
}

TEST(no_children_graph_shows_callers)
{
	OWNED(made_free) struct made *made = made_program();

	made->options.children = false;
	made->options.percent_limit = 50;
	ck_assert_str_eq(made_rows(made, "sym", "graph"), "    70.00%  [.] leaf\n"
							  "            |\n"
							  "            ---leaf\n"
							  "               |\n"
							  "               |--40.00%--a\n"
							  "               |          main\n"
							  "               |\n"
							  "                --30.00%--b\n"
							  "                          main\n"
							  "\n");
}

TEST(no_children_by_caller_shows_the_ways_from_the_root)
{
	OWNED(made_free) struct made *made = made_program();

	made->options.children = false;
	assert_holds(made_rows(made, "sym", "caller,period"), "            ---main\n"
							      "               |\n"
							      "               |--40--a\n"
							      "               |          leaf\n"
							      "               |\n"
							      "                --30--b\n"
							      "                          leaf\n"
							      "\n"
							      "    20.00%  [.] other\n"
							      "            |\n"
							      "            ---main\n"
							      "               a\n"
							      "               other\n\n");
}

TEST(fractal_graph_gives_shares_of_the_parent_and_drops_light_branches)
{
	OWNED(made_free) struct made *made = made_program();
	const char *text = made_rows(made, "comm", "fractal,25");

	assert_holds(text, " --66.67%--leaf\n");
	assert_holds(text, " --75.00%--leaf\n");
	ck_assert_ptr_null(strstr(text, "other"));
}

TEST(recursion_counts_once_in_children)
{
	OWNED(made_free) struct made *made = made_new();

	made_sample(made, "main f g@/lib/g.so f f", 50);
	made_sample(made, "main f g@/lib/g.so f g@/lib/g.so", 25);
	made_sample(made, "main", 25);
	ck_assert_str_eq(made_rows(made, "sym", "none"), "   100.00%    25.00%  [.] main\n"
							 "    75.00%    50.00%  [.] f\n"
							 "    75.00%    25.00%  [.] g\n");
	ck_assert_str_eq(made_rows(made, "dso", "none"), "   100.00%    75.00%  app\n"
							 "    75.00%    25.00%  g.so\n");
}

TEST(thread_keys_split_and_merge_rows)
{
	OWNED(made_free) struct made *made = made_new();

	made_thread(made, 10, 11, "worker");
	made_sample(made, "run", 50);
	made_thread(made, 10, 10, "app");
	made_sample(made, "main", 20);
	made_thread(made, 20, 20, "worker");
	made->next.sample.cgroup = catalog_string(&made->catalog, "/batch");
	made_sample(made, "run", 30);
	made->options.children = false;
	ck_assert_str_eq(made_rows(made, "comm", "none"), "    80.00%  worker\n"
							  "    20.00%  app\n");
	ck_assert_str_eq(made_rows(made, "pid", "none"), "    70.00%       10:app\n"
							 "    30.00%       20:worker\n");
	ck_assert_str_eq(made_rows(made, "tid", "none"), "    50.00%       11:worker\n"
							 "    30.00%       20:worker\n"
							 "    20.00%       10:app\n");
	ck_assert_str_eq(made_rows(made, "cgroup", "none"), "    70.00%  -\n"
							    "    30.00%  /batch\n");
}

/* One address in sum, which is inlined at line 20 of main, and one at line 21. */
static struct made *made_inlining(void)
{
	struct made *made = made_new();
	struct frame *inlining = made_frame(made, "main");
	struct frame *plain = made_nameless_frame(made, "/bin/app", 1);
	const char *file = catalog_string(&made->catalog, "/src/app.c");
	struct source_line lines[] = {
		{ catalog_symbol(&made->catalog, plain->module, "sum", SYMBOL_NO_START), file, 3 },
		{ NULL, file, 20 },
		{ NULL, file, 21 },
	};

	plain->symbol = inlining->symbol;
	ck_assert(catalog_set_lines(&made->catalog, inlining, lines, 2));
	ck_assert(catalog_set_lines(&made->catalog, plain, &lines[2], 1));
	made_sample_of(made, &inlining, 1, 75);
	made_sample_of(made, &plain, 1, 25);
	return made;
}

TEST(inlined_functions_show_unless_left_out)
{
	OWNED(made_free) struct made *made = made_inlining();

	ck_assert_str_eq(made_rows(made, "sym", "none"),
			 "   100.00%    25.00%  [.] main\n"
			 "    75.00%    75.00%  [.] sum (inlined)\n");
	ck_assert_str_eq(made_view(made, "folded"), "app;main 25\napp;main;sum 75\n");
	made->options.no_inline = true;
	ck_assert_str_eq(made_rows(made, "sym", "none"), "   100.00%   100.00%  [.] main\n");
}

TEST(srcline_splits_a_function_by_line)
{
	OWNED(made_free) struct made *made = made_inlining();

	ck_assert_str_eq(made_rows(made, "srcline", "none"), "    75.00%     0.00%  app.c:20\n"
							     "    75.00%    75.00%  app.c:3\n"
							     "    25.00%    25.00%  app.c:21\n");
	assert_holds(made_rows(made, "sym", "graph,srcline"),
		     "   100.00%    25.00%  [.] main\n"
		     "            |\n"
		     "            |--75.00%--main app.c:20\n");
}

TEST(each_event_has_its_own_head_and_shares)
{
	OWNED(made_free) struct made *made = made_new();
	const char *text;

	made_sample(made, "spin", 1000);
	made_trigger(made, 1, "page-faults");
	made_sample(made, "fault@" MODULE_KERNEL, 1);
	made_sample(made, "fault@" MODULE_KERNEL, 2);
	text = made_rows(made, "sym", "none");
	assert_holds(text, "   100.00%   100.00%  [.] spin\n");
	assert_holds(text, "# Samples: 2 of event 'page-faults'\n# Event count (approx.): 3\n");
	assert_holds(text, "   100.00%   100.00%  [k] fault\n");
}

TEST(names_stay_text_in_rows_and_graphs)
{
	OWNED(made_free) struct made *made = made_new();

	made_trigger(made, 1, "\033event");
	made_thread(made, 10, 10, "\033comm");
	made->next.sample.cgroup = catalog_string(&made->catalog, "\033group");
	made->next.sample.stack.end = STACK_NO_RULE;
	made_sample(made, "\033name@/\033lib", 1);
	ck_assert_ptr_null(strchr(made_view(made, "text"), '\033'));
	assert_holds(made_rows(made, "comm,pid,tid,cgroup,dso,sym,srcline", "graph"), "\\x1bname");
	ck_assert_ptr_null(strchr(buffer_string(&made->text), '\033'));
}

TEST(overview_has_the_hottest_functions_and_one_tree)
{
	OWNED(made_free) struct made *made = made_program();
	const char *text = made_view(made, "text");

	assert_holds(text, "    70.00%    70.00%  app      libc.so        [.] leaf\n"
			   "    20.00%    20.00%  app      app            [.] other\n"
			   "    40.00%    10.00%  app      app            [.] b\n#");
	assert_holds(text, "   100.00%     0.00%  main\n"
			   "    60.00%     0.00%  |- a\n"
			   "    40.00%    40.00%  |  |- leaf\n"
			   "    20.00%    20.00%  |  `- other\n"
			   "    40.00%    10.00%  `- b\n"
			   "    30.00%    30.00%     leaf\n#");
}

TEST(overview_folds_recursion_and_gathers_broken_stacks)
{
	OWNED(made_free) struct made *made = made_new();

	made_sample(made, "main walk walk walk", 75);
	made->next.sample.stack.end = STACK_TRUNCATED;
	made_sample(made, "walk walk", 25);
	assert_holds(made_view(made, "text"), "# Whole stacks: 50.0% (1 of 2)\n");
	assert_holds(made_view(made, "text"), "    75.00%     0.00%  |- main\n"
					      "    75.00%    75.00%  |  walk\n"
					      "    25.00%     0.00%  `- [truncated]\n"
					      "    25.00%    25.00%     walk\n");
}

TEST(overview_of_a_wide_profile_fits_two_screens)
{
	OWNED(made_free) struct made *made = made_new();
	size_t lines = 0;
	char stack[64];

	for (int i = 0; i < 1000; i++) {
		snprintf(stack, sizeof(stack), "main a%d b c d e f g h%d i%d", i % 10, i % 50, i);
		made_sample(made, stack, 1);
	}
	for (const char *text = made_view(made, "text"); *text; text++)
		lines += *text == '\n';
	ck_assert_uint_le(lines, 100);
	assert_holds(buffer_string(&made->text), "    10.00%     0.00%  `- a9\n"
						 "                         ... 4 more\n"
						 "    10.00%     0.00%     f\n");
}

TEST(report_of_no_samples_says_so)
{
	OWNED(made_free) struct made *made = made_new();

	assert_holds(made_view(made, "text"), "no samples");
}

TEST(unsupported_sort_keys_and_graph_styles_are_refused_by_name)
{
	struct graph_style style = GRAPH_STYLE_DEFAULT;
	struct sort_order order;

	assert_fails(sort_order_parse("comm,parent", &order), "'parent'");
	assert_fails(sort_order_parse(",", &order), "at least one");
	assert_fails(graph_style_parse("branch", &style), "'branch'");
	assert_fails(graph_style_parse("graph,0.5,10", &style), "'10'");
	assert_fails(graph_style_parse("nan", &style), "'nan'");
}
