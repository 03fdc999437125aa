#include "pipeline/live/inspect.h"

#include "pipeline/live/jit_watch.h"
#include "pipeline/pipeline.h"
#include "pipeline/track/opener.h"
#include "runtimes/walkers.h"

static struct error *add_walkers(const struct inspect_options *options,
				 const struct mapping_event *mapping, walker_descriptions *walkers)
{
	const uint32_t hidden = options->languages.hidden;
	const struct runtime_build *build;

	TRY(runtime_find_builds(mapping->image, hidden, options->ptrace.notes, &build));
	for (; build; build = build->next) {
		struct walker_description description = build->description;
		uint64_t address;

		if (!description.number || hidden & BIT(description.number) ||
		    !runtime_build_locate(build, mapping, &address))
			continue;
		description.code_address = address;
		TRY_ALLOC(vector_push(walkers, description));
	}
	return NULL;
}

/* Files are opened and runtimes found beforehand, so that no thread waits for that. */
static struct error *take_samples(const struct inspect_options *options, struct store *store,
				  struct ptrace_target *target, struct batch *batch)
{
	TRY(ptrace_describe(target, batch));
	TRY(opener_open(&(struct opener){ store, options->ptrace.notes }, batch));
	vector_for_each(entry, &batch->entries) {
		if (entry->event->type == EVENT_MAPPING && entry->event->mapping.image)
			TRY(add_walkers(options, &entry->event->mapping, &target->walkers));
	}
	return ptrace_sample(target, batch);
}

struct error *inspect_run(const struct inspect_options *options, struct catalog *catalog,
			  struct stage *sink)
{
	const struct pipeline_options stages = { .is_live = true,
						 .is_one_moment = true,
						 .gives_addresses = true,
						 .max_stack = options->ptrace.max_depth,
						 .languages = options->languages,
						 .demangle = options->demangle,
						 .lines = lines_time_for(options->source_lines,
									 true),
						 .search.notes = options->ptrace.notes };
	CLEANUP(pipeline_deinit) struct pipeline pipeline = { 0 };
	OWNED(opener_free_batch) struct batch *batch = calloc(1, sizeof(*batch));
	CLEANUP(jit_watch_deinit) struct jit_watch jits = { 0 };
	CLEANUP(ptrace_target_deinit)
	struct ptrace_target target = { &options->ptrace, .run_walker = walkers_run };

	TRY_ALLOC(batch);
	TRY(pipeline_init(&pipeline, &stages, catalog, sink));
	TRY(take_samples(options, pipeline.store, &target, batch));
	jits.store = pipeline.store;
	TRY(jit_watch_follow(&jits, batch));
	TRY(stage_take(pipeline.head, &(struct event){ EVENT_HEADER, .header = target.header }));
	vector_for_each(entry, &batch->entries)
		TRY(stage_take(pipeline.head, entry->event));
	return stage_finish(pipeline.head);
}
