/* The expected text has the layout that perf 6.1 prints for the same fields. */
#include "formats/script.h"

#include "tests/formats/recording_fixture.h"

struct scene {
	struct catalog catalog;
	struct output output;
	struct stage *script;
	struct frame *frames[4];
	struct event sample;
};

static struct frame *add_frame(struct scene *scene, struct frame key, const char *path,
			       const char *name, uint64_t start)
{
	struct frame *frame;

	key.module = catalog_module(&scene->catalog, path, NULL);
	frame = catalog_frame(&scene->catalog, &key);
	frame->symbol = catalog_symbol(&scene->catalog, key.module, name, start);
	return frame;
}

static void add_trigger(struct scene *scene, uint32_t id, const char *name)
{
	struct event event = { .type = EVENT_TRIGGER, .trigger = { .id = id, .name = name } };

	assert_ok(stage_take(scene->script, &event));
}

static void scene_init(struct scene *scene, const char *fields, struct script_options options)
{
	struct source_line lines[2] = { 0 };
	struct frame **frames = scene->frames;

	*scene = (struct scene){ .output = { .fd = -1, .name = "output" } };
	if (fields)
		assert_ok(script_fields_parse(&options.fields, fields));
	scene->script = script_writer_new(&scene->output, &options);
	frames[0] = add_frame(scene,
			      (struct frame){ .offset = 0xffffffff81000019,
					      .method = FOUND_BY_KERNEL,
					      .is_return = true },
			      MODULE_KERNEL, "do_syscall_64", 0xffffffff81000000);
	frames[1] = add_frame(scene, (struct frame){ .offset = 0x1197 }, "/app", "_Z1fv", 0x1180);
	frames[1]->symbol->demangled = "f";
	lines[0].inlined =
		catalog_symbol(&scene->catalog, frames[1]->module, "in", SYMBOL_NO_START);
	ck_assert(catalog_set_lines(&scene->catalog, frames[1], lines, 2));
	frames[2] = add_frame(
		scene,
		(struct frame){ .offset = 0x2001, .method = FOUND_BY_CFI, .is_return = true },
		"/lib.so", NULL, 0x1f00);
	frames[3] = add_frame(
		scene,
		(struct frame){ .offset = 0x106a, .method = FOUND_BY_CFI, .is_return = true },
		"/app", "main", 0x1050);
	scene->sample = (struct event){ .type = EVENT_SAMPLE,
					.pid = 6964,
					.tid = 697,
					.time_ns = 439035275992,
					.sample = { .cpu = 1,
						    .period = 1001001,
						    .comm = "a",
						    .has_stack = true,
						    .stack = { frames, 4 } } };
	add_trigger(scene, 0, "cpu-clock");
}

static void scene_deinit(struct scene *scene)
{
	stage_free(scene->script);
	output_deinit(&scene->output);
	catalog_deinit(&scene->catalog);
}

static const char *print(struct scene *scene)
{
	scene->output.pending.size = 0;
	assert_ok(stage_take(scene->script, &scene->sample));
	return buffer_string(&scene->output.pending);
}

static const struct {
	const char *fields;
	struct script_options options;
	const char *text;
} layouts[] = {
	{ NULL,
	  {},
	  "a   697   439.035275:    1001001 cpu-clock: \n"
	  "\tffffffff81000019 do_syscall_64+0x19 ([kernel.kallsyms])\n"
	  "\t            1197 in+0x17 (inlined)\n"
	  "\t            1197 f+0x17 (/app)\n"
	  "\t            2000 [unknown] (/lib.so)\n"
	  "\t            1069 main+0x19 (/app)\n\n" },
	{ "ip,sym",
	  { .inlines = SCRIPT_INLINES_NONE },
	  "\n\tffffffff81000019 do_syscall_64\n"
	  "\t            1197 f\n"
	  "\t            2000 [unknown]\n"
	  "\t            1069 main\n\n" },
	{ "tid", {}, "  697 \n" },
	{ "pid", {}, " 6964 \n" },
	{ "time", { .nanoseconds = true }, "  439.035275992: \n" },
	{ "+pid,+cpu,-ip,-period",
	  {},
	  "               a  6964/697   [001]   439.035275: cpu-clock: \n" },
};

TEST_ROWS(script_has_the_columns_of_perf, ARRAY_SIZE(layouts))
{
	CLEANUP(scene_deinit) struct scene scene;

	scene_init(&scene, layouts[row].fields, layouts[row].options);
	ck_assert_str_eq(print(&scene), layouts[row].text);
}

TEST(script_aligns_event_names_to_the_longest)
{
	CLEANUP(scene_deinit) struct scene scene;

	scene_init(&scene, "event", (struct script_options){ 0 });
	add_trigger(&scene, 1, "task-clock");
	ck_assert_str_eq(print(&scene), " cpu-clock: \n");
}

TEST(script_prints_missing_ids_as_minus_one)
{
	CLEANUP(scene_deinit) struct scene scene;

	scene_init(&scene, "comm,pid,tid,cpu", (struct script_options){ 0 });
	scene.sample.pid = scene.sample.tid = scene.sample.sample.cpu = UINT32_MAX;
	scene.sample.sample.comm = NULL;
	ck_assert_str_eq(print(&scene), "             :-1    -1/-1    [-01] \n");
}

TEST(script_uses_a_late_name_and_lets_no_name_forge_a_line)
{
	CLEANUP(scene_deinit) struct scene scene;
	struct frame *frame;

	scene_init(&scene, "comm,ip,sym,dso", (struct script_options){ 0 });
	frame = add_frame(&scene, (struct frame){ .offset = 1 }, "/a\nb", NULL, 0);
	scene.sample.sample.stack = (struct stack){ &frame, 1 };
	scene.sample.sample.comm = "\033[2J";
	ck_assert_str_eq(print(&scene), "\\x1b[2J \n\t               1 [unknown] (/a\\x0ab)\n\n");
	frame->symbol = catalog_symbol(&scene.catalog, frame->module, "f\n", 0);
	ck_assert_str_eq(print(&scene), "\\x1b[2J \n\t               1 f\\x0a (/a\\x0ab)\n\n");
}

TEST(script_reports_a_failed_write)
{
	CLEANUP(scene_deinit) struct scene scene;

	scene_init(&scene, NULL, (struct script_options){ 0 });
	print(&scene);
	assert_fails(stage_finish(scene.script), "cannot write to output");
}

TEST(script_refuses_unknown_and_mixed_fields)
{
	struct script_fields fields = { 0 };

	assert_fails(script_fields_parse(&fields, "pid,nope"),
		     "no field 'nope'; choose from comm,");
	assert_fails(script_fields_parse(&fields, "pid,+cpu"), "cannot mix");
	assert_fails(script_fields_parse(&fields, ""), "no field ''");
}
