/* speedscope's own format, as its file-format-schema.json defines it: a profile for each thread. */
#include <inttypes.h>

#include "report/export/timeline.h"
#include "report/json.h"
#include "report/view_format.h"

static struct error *write_frames(const struct functions *functions, struct output *output)
{
	struct buffer *json = &output->pending;

	vector_for_each(function, &functions->all) {
		json_separate(json, function - functions->all.items);
		buffer_text(json, "\n{\"name\":");
		json_string(json, function->name);
		if (function->module) {
			buffer_text(json, ",\"file\":");
			json_string(json, function->file ?: function->module->path);
		}
		if (function->line)
			buffer_printf(json, ",\"line\":%" PRIu32, function->line);
		buffer_u8(json, '}');
		TRY(output_spill(output));
	}
	return NULL;
}

static struct error *write_stacks(const struct calltree *tree, const struct timeline_thread *thread,
				  struct output *output)
{
	CLEANUP(vector_deinit) VECTOR(uint32_t) path = { 0 };
	struct buffer *json = &output->pending;

	for (size_t i = 0; i < thread->sample_count; i++) {
		path.count = 0;
		for (uint32_t node = thread->samples[i].leaf; node != thread->node;
		     node = calltree_at(tree, node)->parent)
			TRY_ALLOC(vector_push(&path, calltree_at(tree, node)->item));
		json_separate(json, i);
		buffer_u8(json, '[');
		for (size_t level = 0; level < path.count; level++)
			json_item(json, level, path.items[path.count - 1 - level]);
		buffer_u8(json, ']');
		TRY(output_spill(output));
	}
	return NULL;
}

static struct error *write_thread(const struct calltree *tree, const struct timeline_thread *thread,
				  const struct profile_event *event, struct output *output)
{
	CLEANUP(buffer_deinit) struct buffer name = { 0 };
	struct buffer *json = &output->pending;

	buffer_printf(&name, "%s (%" PRIu32 "/%" PRIu32 ")", thread->context->comm,
		      thread->context->pid, thread->context->tid);
	buffer_text(json, "\n{\"type\":\"sampled\",\"name\":");
	json_string(json, buffer_string(&name));
	TRY_ALLOC(!name.failed);
	buffer_printf(
		json, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"samples\":[",
		unit_styles[event->unit].speedscope, calltree_at(tree, thread->node)->total.weight);
	TRY(write_stacks(tree, thread, output));
	buffer_text(json, "],\"weights\":[");
	for (size_t i = 0; i < thread->sample_count; i++) {
		json_item(json, i, thread->samples[i].weight);
		TRY(output_spill(output));
	}
	buffer_text(json, "]}");
	return NULL;
}

static size_t busiest_thread(const struct timeline *timeline)
{
	size_t busiest = 0;

	for (size_t i = 0; i < timeline->threads.count; i++) {
		if (timeline->threads.items[i].sample_count >
		    timeline->threads.items[busiest].sample_count)
			busiest = i;
	}
	return busiest;
}

struct error *speedscope_write(const struct view *view, struct output *output)
{
	CLEANUP(timeline_deinit) struct timeline timeline = { 0 };
	const struct profile_event *event = view_only_event(view);
	struct buffer *json = &output->pending;

	TRY(timeline_build(&timeline, view, event));
	buffer_text(json, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
			  "\"exporter\":\"dwprof@" DWPROF_VERSION "\",\"name\":");
	json_string(json, view->title);
	buffer_printf(json, ",\"activeProfileIndex\":%zu,\"shared\":{\"frames\":[",
		      busiest_thread(&timeline));
	TRY(write_frames(&timeline.tree.functions, output));
	buffer_text(json, "]},\"profiles\":[");
	vector_for_each(thread, &timeline.threads) {
		json_separate(json, thread - timeline.threads.items);
		TRY(write_thread(&timeline.tree, thread, event, output));
	}
	buffer_text(json, "]}\n");
	return NULL;
}
