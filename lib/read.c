/* The public call that reads a file. It shares only its options with the rest of the handle. */
#include <errno.h>

#include "lib/handle.h"
#include "pipeline/address_stage.h"
#include "pipeline/replay/replay.h"

struct callback_stage {
	struct stage stage;
	dwprof_sample_fn *fn;
	void *context;
	int verdict; /* the callback's last */

	struct catalog catalog;
	VECTOR(const char *) events; /* by trigger */
	bool lacks_stack_ends;
	struct result result;
};

static void callback_stage_deinit(struct callback_stage *sink)
{
	result_deinit(&sink->result);
	vector_deinit(&sink->events);
	catalog_deinit(&sink->catalog);
}

static struct error *take_trigger(struct callback_stage *sink, const struct trigger *trigger)
{
	TRY_ALLOC(vector_extend(&sink->events, (size_t)trigger->id + 1));
	sink->events.items[trigger->id] = catalog_string(&sink->catalog, trigger->name);
	TRY_ALLOC(sink->events.items[trigger->id]);
	return NULL;
}

static struct error *take_sample(struct callback_stage *sink, const struct event *event)
{
	struct dwprof_sample *sample = &sink->result.sample;
	uint32_t trigger = event->sample.trigger;

	TRY(result_set(&sink->result, event));
	if (trigger < sink->events.count && sink->events.items[trigger])
		sample->event = sink->events.items[trigger];
	if (sink->lacks_stack_ends && sample->end != DWPROF_END_DEPTH_LIMIT)
		sample->end = DWPROF_END_UNKNOWN;
	if (!sink->verdict)
		sink->verdict = sink->fn(sink->context, sample);
	return sink->verdict ? error_new(ECANCELED, "the callback has stopped the reading") : NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct callback_stage *sink = container_of(stage, struct callback_stage, stage);

	if (event->type == EVENT_HEADER)
		sink->lacks_stack_ends = event->header.lacks_stack_ends;
	if (event->type == EVENT_TRIGGER)
		return take_trigger(sink, &event->trigger);
	return event->type == EVENT_SAMPLE ? take_sample(sink, event) : NULL;
}

static struct error *read_file(struct dwprof *dw, const char *path, struct callback_stage *sink)
{
	OWNED(stage_free) struct stage *addresses = address_stage_new(STACK_MAX_DEPTH);
	const struct replay_options options = {
		.path = path,
		.symfs = dw->opts.symfs,
		.max_stack = dw->opts.max_depth,
		.languages = dw->languages,
		.demangle = true,
		.source_lines = !sink->result.omits_lines,
		.names_first = true,
		.stays_offline = !(dw->opts.flags & DWPROF_DEBUGINFOD),
		.notes = &dw->notes,
	};

	if (!path || !sink->fn)
		return error_new(EINVAL, "dwprof_read() needs a path and a callback");
	/* The engine's advice for a missing file is for the dwprof command. */
	if (strcmp(path, "-") != 0 && access(path, F_OK) != 0)
		return error_system(errno, "cannot open %s", path);
	TRY_ALLOC(addresses);
	addresses->next = &sink->stage;
	return replay_run(&options, &sink->catalog, addresses);
}

int dwprof_read(struct dwprof *dw, const char *path, dwprof_sample_fn *fn, void *context)
{
	CLEANUP(callback_stage_deinit) struct callback_stage sink = { { take }, fn, context };
	int status;

	if (!dw)
		return handle_missing();
	sink.result.omits_lines = dw->result.omits_lines;
	status = handle_finish(dw, read_file(dw, path, &sink));
	return sink.verdict ?: status;
}
