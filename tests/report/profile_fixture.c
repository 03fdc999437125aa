#include "tests/report/profile_fixture.h"

#include <sys/mman.h>

#include "formats/trigger_names.h"
#include "report/comparison.h"

static void keep_note(struct notes *notes, const char *text)
{
	buffer_text(&container_of(notes, struct made, notes)->noted, text);
}

struct made *made_with(struct profile_options options)
{
	struct made *made = calloc(1, sizeof(*made));

	ck_assert_ptr_nonnull(made);
	made->summary = summary_stage_new();
	made->profile = profile_stage_new(&made->catalog, &options);
	made->summary->next = made->profile;
	made->next = (struct event){ .type = EVENT_SAMPLE, .sample.has_stack = true };
	made->options = VIEW_OPTIONS_DEFAULT;
	made->notes.emit = keep_note;
	made_recording(made);
	made_thread(made, 10, 10, "app");
	return made;
}

struct made *made_new(void)
{
	return made_with((struct profile_options){ .keep_moments = true });
}

void made_recording(struct made *made)
{
	assert_ok(stage_take(made->summary, &(struct event){ EVENT_HEADER }));
	made_trigger(made, 0, "cpu-clock");
}

void made_free(struct made *made)
{
	stage_free(made->summary);
	stage_free(made->profile);
	catalog_deinit(&made->catalog);
	buffer_deinit(&made->text);
	buffer_deinit(&made->noted);
	free(made);
}

void made_trigger_of(struct made *made, struct trigger trigger)
{
	assert_ok(stage_take(made->summary, &(struct event){ EVENT_TRIGGER, .trigger = trigger }));
	made->next.sample.trigger = trigger.id;
}

void made_trigger(struct made *made, uint32_t id, const char *name)
{
	made_trigger_of(
		made,
		(struct trigger){ .id = id, .name = name, .kind = trigger_kind_by_name(name, 0) });
}

void made_thread(struct made *made, uint32_t pid, uint32_t tid, const char *comm)
{
	made->next.pid = pid;
	made->next.tid = tid;
	made->next.sample.comm = catalog_string(&made->catalog, comm);
}

struct frame *made_nameless_frame(struct made *made, const char *path, uint64_t offset)
{
	struct frame key = {
		.module = catalog_module(&made->catalog, path, NULL),
		.offset = offset,
		.kind = strcmp(path, MODULE_KERNEL) == 0 ? FRAME_KERNEL : FRAME_USER,
	};

	return catalog_frame(&made->catalog, &key);
}

struct frame *made_frame(struct made *made, const char *word)
{
	const char *at = strchrnul(word, '@');
	const char *name = catalog_text(&made->catalog, word, at - word);
	struct frame *frame = made_nameless_frame(made, *at ? at + 1 : "/bin/app", (uintptr_t)name);

	frame->symbol = catalog_symbol(&made->catalog, frame->module, name, frame->offset);
	return frame;
}

void made_sample_of(struct made *made, struct frame *const *frames, uint32_t depth, uint64_t period)
{
	struct event event = made->next;

	event.sample.stack.frames = frames;
	event.sample.stack.depth = depth;
	event.sample.period = period;
	assert_ok(stage_take(made->summary, &event));
}

void made_sample(struct made *made, const char *stack, uint64_t period)
{
	OWNED(free) char *copy = strdup(stack);
	struct frame *frames[64];
	size_t leaf = ARRAY_SIZE(frames);

	for (char *rest = copy; rest && *rest && leaf;)
		frames[--leaf] = made_frame(made, strsep(&rest, " "));
	made_sample_of(made, &frames[leaf], ARRAY_SIZE(frames) - leaf, period);
}

const char *made_view(struct made *made, const char *format_name)
{
	OWNED(close) int fd = memfd_create("view", 0);
	CLEANUP(output_deinit) struct output output = { .fd = fd, .name = "memory" };
	struct view view = { profile_of(made->profile), made->summary, &made->options, "made",
			     &made->notes };
	const struct view_format *format;

	if (made->is_comparison)
		assert_ok(comparison_choose_events(&view));
	assert_ok(view_format_named(made->is_comparison ? view_comparison_formats : view_formats,
				    format_name, &format));
	assert_ok(format->write(&view, &output));
	assert_ok(output_flush(&output));
	made->text.size = 0;
	ck_assert_int_eq(pread(fd, buffer_room(&made->text, output.written), output.written, 0),
			 output.written);
	made->text.size = output.written;
	return buffer_string(&made->text);
}

const char *made_rows(struct made *made, const char *sort, const char *graph)
{
	const char *text;

	made->options.overview = false;
	assert_ok(sort_order_parse(sort, &made->options.order));
	assert_ok(graph_style_parse(graph, &made->options.graph));
	text = made_view(made, "text");
	while (*text == '#')
		text = strchr(text, '\n') + 1;
	return text;
}
