#include "pipeline/live/inspect.h"

#include "pipeline/live/jit_watch.h"
#include "pipeline/pipeline.h"
#include "pipeline/track/opener.h"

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
	struct event header = { .type = EVENT_HEADER };

	TRY_ALLOC(batch);
	TRY(pipeline_init(&pipeline, &stages, catalog, sink));
	TRY(ptrace_sample(&options->ptrace, batch, &header.header));
	TRY(opener_open(&(struct opener){ pipeline.store, options->ptrace.notes }, batch));
	jits.store = pipeline.store;
	TRY(jit_watch_follow(&jits, batch));
	TRY(stage_take(pipeline.head, &header));
	vector_for_each(entry, &batch->entries)
		TRY(stage_take(pipeline.head, entry->event));
	return stage_finish(pipeline.head);
}
