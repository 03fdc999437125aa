/* The public call that reads a file. It shares only its options with the rest of the handle. */
#include <errno.h>

#include "lib/handle.h"
#include "pipeline/address_stage.h"
#include "pipeline/replay/replay.h"

struct reader {
	struct stage stage;
	dwprof_sample_fn *fn;
	void *context;
	int verdict; /* the callback's last */

	struct catalog catalog;
	VECTOR(const char *) events; /* by trigger */
	bool lacks_stack_ends;
	struct result result;
};

static void reader_deinit(struct reader *reader)
{
	result_deinit(&reader->result);
	vector_deinit(&reader->events);
	catalog_deinit(&reader->catalog);
}

static struct error *take_trigger(struct reader *reader, const struct trigger *trigger)
{
	TRY_ALLOC(vector_extend(&reader->events, (size_t)trigger->id + 1));
	reader->events.items[trigger->id] = catalog_string(&reader->catalog, trigger->name);
	TRY_ALLOC(reader->events.items[trigger->id]);
	return NULL;
}

static struct error *take_sample(struct reader *reader, const struct event *event)
{
	struct dwprof_sample *sample = &reader->result.sample;
	uint32_t trigger = event->sample.trigger;

	TRY(result_set(&reader->result, event));
	if (trigger < reader->events.count && reader->events.items[trigger])
		sample->event = reader->events.items[trigger];
	if (reader->lacks_stack_ends && sample->end != DWPROF_END_DEPTH_LIMIT)
		sample->end = DWPROF_END_UNKNOWN;
	if (!reader->verdict)
		reader->verdict = reader->fn(reader->context, sample);
	return reader->verdict ? error_new(ECANCELED, "the callback has stopped the reading")
			       : NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct reader *reader = container_of(stage, struct reader, stage);

	if (event->type == EVENT_HEADER)
		reader->lacks_stack_ends = event->header.lacks_stack_ends;
	if (event->type == EVENT_TRIGGER)
		return take_trigger(reader, &event->trigger);
	return event->type == EVENT_SAMPLE ? take_sample(reader, event) : NULL;
}

static struct error *read_file(struct dwprof *dw, const char *path, struct reader *reader)
{
	OWNED(stage_free) struct stage *addresses = address_stage_new(STACK_MAX_DEPTH);
	const struct replay_options options = {
		.path = path,
		.symfs = dw->opts.symfs,
		.max_stack = dw->opts.max_depth,
		.demangle = true,
		.source_lines = !reader->result.omits_lines,
		.names_first = true,
		.stays_offline = !(dw->opts.flags & DWPROF_DEBUGINFOD),
		.notes = &dw->notes,
	};

	if (!path || !reader->fn)
		return error_new(EINVAL, "dwprof_read() needs a path and a callback");
	/* The engine's advice for a missing file is for the dwprof command. */
	if (strcmp(path, "-") != 0 && access(path, F_OK) != 0)
		return error_system(errno, "cannot open %s", path);
	TRY_ALLOC(addresses);
	addresses->next = &reader->stage;
	return replay_run(&options, &reader->catalog, addresses);
}

int dwprof_read(struct dwprof *dw, const char *path, dwprof_sample_fn *fn, void *context)
{
	CLEANUP(reader_deinit) struct reader reader = { { take }, fn, context };
	int status;

	if (!dw)
		return handle_missing();
	reader.result.omits_lines = dw->result.omits_lines;
	status = handle_finish(dw, read_file(dw, path, &reader));
	return reader.verdict ?: status;
}
