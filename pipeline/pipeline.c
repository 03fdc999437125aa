#include "pipeline/pipeline.h"

#include <malloc.h>

#include "pipeline/address_stage.h"
#include "pipeline/language_stage.h"
#include "pipeline/name/lock_stage.h"
#include "pipeline/name/name_stage.h"
#include "pipeline/unwind/unwind_stage.h"

/* With its rule and its places in the tables, a frame takes some 200 bytes. */
#define MAX_FRAMES 300000

/* Where programs come and go, lines are written often anyway, and so frames are freed sooner. */
#define MAX_FRAMES_OF_CHANGING_PROGRAMS 30000

/* Of paths, modules and threads' names, which take some 100 bytes each. */
#define MAX_NEW_NAMES 20000

static struct error *insert(struct stage **link, struct stage *stage)
{
	TRY_ALLOC(stage);
	stage->next = *link;
	*link = stage;
	return NULL;
}

struct error *pipeline_add_first(struct pipeline *pipeline, struct stage *stage)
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
	if (options->gives_addresses)
		TRY(pipeline_add_first(pipeline, address_stage_new(STACK_MAX_DEPTH)));
	if (options->languages.only || options->languages.hidden)
		TRY(pipeline_add_first(
			pipeline, language_stage_new(options->languages, options->search.notes)));
	pipeline->tracker = tracker_new(&pipeline->options, catalog, pipeline->store);
	TRY_ALLOC(pipeline->tracker);
	TRY(pipeline_add_first(pipeline, &pipeline->tracker->stage));
	pipeline->unwind = unwind_stage_new(pipeline->tracker);
	TRY(insert(&pipeline->head->next, pipeline->unwind));
	pipeline->name = name_stage_new(pipeline->tracker);
	TRY(insert(&pipeline->unwind->next, pipeline->name));
	return pipeline_add_before_naming(pipeline, lock_stage_new(pipeline->tracker));
}

struct error *pipeline_add_before_naming(struct pipeline *pipeline, struct stage *stage)
{
	return insert(&pipeline->unwind->next, stage);
}

struct error *pipeline_add_after_naming(struct pipeline *pipeline, struct stage *stage)
{
	return insert(&pipeline->name->next, stage);
}

struct error *pipeline_flush(struct pipeline *pipeline)
{
	for (struct stage *stage = pipeline->head; stage != pipeline->sink; stage = stage->next) {
		if (stage->finish)
			TRY(stage->finish(stage));
	}
	return NULL;
}

static struct error *release_files(struct pipeline *pipeline)
{
	TRY(pipeline_flush(pipeline));
	/* That drops its pointers to the files' rules too. */
	TRY(pipeline->unwind->forget_frames(pipeline->unwind));
	store_release_kept(pipeline->store);
	return NULL;
}

struct error *pipeline_limit_files(struct pipeline *pipeline)
{
	return store_keeps_too_many(pipeline->store) ? release_files(pipeline) : NULL;
}

static struct error *forget_frames(struct pipeline *pipeline)
{
	TRY(release_files(pipeline));
	for (struct stage *stage = pipeline->head; stage; stage = stage->next) {
		if (stage->forget_frames)
			TRY(stage->forget_frames(stage));
	}
	catalog_forget_frames(pipeline->catalog);
	store_free_caches(pipeline->store);
	return NULL;
}

struct error *pipeline_limit_frames(struct pipeline *pipeline)
{
	return pipeline->catalog->frames.count > MAX_FRAMES ? forget_frames(pipeline) : NULL;
}

/* Frees the frames, and the modules and strings that no stage marks: see core/stage.h. */
static struct error *sweep(struct pipeline *pipeline)
{
	TRY(forget_frames(pipeline));
	for (struct stage *stage = pipeline->head; stage; stage = stage->next) {
		if (stage->mark)
			stage->mark(stage);
	}
	catalog_sweep(pipeline->catalog);
	pipeline->kept_names = catalog_name_count(pipeline->catalog);
	/* free() gives back only the end of the heap. */
	malloc_trim(0);
	return NULL;
}

/* A symbol brings a name and perhaps a demangled one, and the limit on frames bounds those. */
static bool has_too_many_names(const struct pipeline *pipeline)
{
	const struct catalog *catalog = pipeline->catalog;

	return catalog_name_count(catalog) >
	       2 * (pipeline->kept_names + catalog->symbols.count) + MAX_NEW_NAMES;
}

struct error *pipeline_limit_memory(struct pipeline *pipeline)
{
	bool has_too_many_files = store_keeps_too_many(pipeline->store);
	size_t max_frames = has_too_many_files ? MAX_FRAMES_OF_CHANGING_PROGRAMS : MAX_FRAMES;

	if (pipeline->catalog->frames.count > max_frames || has_too_many_names(pipeline))
		return sweep(pipeline);
	return has_too_many_files ? release_files(pipeline) : NULL;
}

void pipeline_deinit(struct pipeline *pipeline)
{
	while (pipeline->head != pipeline->sink) {
		struct stage *stage = pipeline->head;

		pipeline->head = stage->next;
		stage_free(stage);
	}
	store_free_cleanup(&pipeline->store);
}
