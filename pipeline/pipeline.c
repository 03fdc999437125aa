#include "pipeline/pipeline.h"

/* With its rule and its places in the tables, a frame takes some 200 bytes. */
#define MAX_FRAMES 300000

static struct error *insert(struct stage **link, struct stage *stage)
{
	TRY_ALLOC(stage);
	stage->next = *link;
	*link = stage;
	return NULL;
}

static struct error *prepend(struct pipeline *pipeline, struct stage *stage)
{
	return insert(&pipeline->head, stage);
}

struct error *pipeline_init(struct pipeline *pipeline, const struct pipeline_options *options,
			    struct catalog *catalog, struct stage *sink)
{
	*pipeline = (struct pipeline){ .options = *options,
				       .catalog = catalog,
				       .store = store_new(&options->search),
				       .head = sink,
				       .sink = sink };
	TRY_ALLOC(pipeline->store);
	pipeline->processes = malloc(sizeof(*pipeline->processes));
	TRY_ALLOC(pipeline->processes);
	processes_init(pipeline->processes);
	TRY(prepend(pipeline, name_stage_new(pipeline)));
	TRY(prepend(pipeline, jit_name_stage_new(pipeline)));
	if (options->is_live) {
		TRY(prepend(pipeline, hole_stage_new()));
		TRY(prepend(pipeline, mend_stage_new(pipeline)));
	}
	TRY(prepend(pipeline, unwind_stage_new(pipeline)));
	pipeline->unwind = pipeline->head;
	TRY(prepend(pipeline, jit_track_stage_new(pipeline)));
	TRY(prepend(pipeline, track_stage_new(pipeline)));
	return options->is_live ? prepend(pipeline, trim_stage_new(pipeline)) : NULL;
}

struct error *pipeline_add_before_unwinding(struct pipeline *pipeline, struct stage *stage)
{
	struct stage **link = &pipeline->head;

	while (*link != pipeline->unwind)
		link = &(*link)->next;
	return insert(link, stage);
}

struct error *pipeline_add_before_naming(struct pipeline *pipeline, struct stage *stage)
{
	return insert(&pipeline->unwind->next, stage);
}

struct error *pipeline_settle(struct pipeline *pipeline)
{
	for (struct stage *stage = pipeline->head; stage != pipeline->sink; stage = stage->next) {
		if (stage->finish)
			TRY(stage->finish(stage));
	}
	return NULL;
}

static struct error *release_files(struct pipeline *pipeline)
{
	TRY(pipeline_settle(pipeline));
	/* That drops its pointers to the files' rules too. */
	TRY(pipeline->unwind->forget_frames(pipeline->unwind));
	store_release_kept(pipeline->store);
	return NULL;
}

struct error *pipeline_limit_files(struct pipeline *pipeline)
{
	return store_keeps_too_many(pipeline->store) ? release_files(pipeline) : NULL;
}

struct error *pipeline_limit_frames(struct pipeline *pipeline)
{
	if (pipeline->catalog->frames.count <= MAX_FRAMES)
		return NULL;
	TRY(release_files(pipeline));
	for (struct stage *stage = pipeline->head; stage; stage = stage->next) {
		if (stage->forget_frames)
			TRY(stage->forget_frames(stage));
	}
	catalog_forget_frames(pipeline->catalog);
	store_free_caches(pipeline->store);
	return NULL;
}

void pipeline_deinit(struct pipeline *pipeline)
{
	while (pipeline->head != pipeline->sink) {
		struct stage *stage = pipeline->head;

		pipeline->head = stage->next;
		stage_free(stage);
	}
	if (pipeline->processes)
		processes_deinit(pipeline->processes);
	free(TAKE(pipeline->processes));
	store_free_cleanup(&pipeline->store);
}
