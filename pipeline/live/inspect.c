#include "pipeline/live/inspect.h"

#include "pipeline/address_stage.h"
#include "pipeline/pipeline.h"
#include "pipeline/track/opener.h"

static void release_batch(struct batch *batch)
{
	opener_release(batch);
	batch_deinit(batch);
}

struct error *inspect_run(const struct inspect_options *options, struct catalog *catalog,
			  struct stage *sink)
{
	const struct pipeline_options stages = { .is_live = true,
						 .is_one_moment = true,
						 .max_stack = options->ptrace.max_depth,
						 .languages = options->languages,
						 .demangle = options->demangle,
						 .lines = options->source_lines ? LINES_AT_ONCE
										: LINES_NEVER,
						 .search.notes = options->ptrace.notes };
	OWNED(stage_free) struct stage *addresses = address_stage_new(STACK_MAX_DEPTH);
	CLEANUP(pipeline_deinit) struct pipeline pipeline = { 0 };
	CLEANUP(release_batch) struct batch batch = { 0 };
	struct event header = { .type = EVENT_HEADER };

	TRY_ALLOC(addresses);
	addresses->next = sink;
	TRY(pipeline_init(&pipeline, &stages, catalog, addresses));
	TRY(ptrace_sample(&options->ptrace, &batch, &header.header));
	TRY(opener_open(&(struct opener){ pipeline.store, options->ptrace.notes }, &batch));
	TRY(stage_take(pipeline.head, &header));
	vector_for_each(entry, &batch.entries)
		TRY(stage_take(pipeline.head, entry->event));
	return stage_finish(pipeline.head);
}
