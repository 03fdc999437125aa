#include "bench/unwind/corpus.h"

#include <errno.h>
#include <fcntl.h>

#include "formats/recording.h"

static struct error *keep_range(struct arena *arena, struct snapshot_range *range)
{
	if (!range->size)
		return NULL;
	range->bytes = arena_copy(arena, range->bytes, range->size);
	TRY_ALLOC(range->bytes);
	if (range->missing) {
		range->missing = arena_copy(arena, range->missing, snapshot_range_pages(range));
		TRY_ALLOC(range->missing);
	}
	return NULL;
}

static struct error *keep_sample(struct corpus *corpus, const struct sample *sample)
{
	struct capture capture = { *sample->snapshot, sample->space };

	for (uint32_t i = 0; i < capture.snapshot.range_count; i++)
		TRY(keep_range(&corpus->bytes, &capture.snapshot.ranges[i]));
	TRY_ALLOC(vector_push(&corpus->captures, capture));
	space_hold(capture.space);
	return NULL;
}

static struct error *take(struct stage *sink, struct event *event)
{
	struct corpus *corpus = container_of(sink, struct corpus, sink);
	const struct code_event *code = &event->code;

	if (event->type == EVENT_CODE && code->module)
		return store_add(corpus->store, code->module, code->bytes, code->size);
	if (event->type == EVENT_SAMPLE && event->sample.snapshot && event->sample.space)
		return keep_sample(corpus, &event->sample);
	return NULL;
}

struct error *corpus_load(struct corpus *corpus, const char *path)
{
	static const struct pipeline_options options;
	CLEANUP(close_cleanup) int fd = open(path, O_RDONLY | O_CLOEXEC);
	CLEANUP(input_deinit) struct input input = { .fd = fd, .name = path };

	if (fd < 0)
		return error_system(errno, "cannot open %s", path);
	corpus->store = store_new(&(struct search_paths){ 0 });
	TRY_ALLOC(corpus->store);
	corpus->tracker = tracker_new(&options, &corpus->catalog, corpus->store);
	TRY_ALLOC(corpus->tracker);
	corpus->sink.take = take;
	corpus->tracker->stage.next = &corpus->sink;
	TRY(recording_read(&input, &corpus->catalog, &corpus->tracker->stage, NULL));
	if (!corpus->captures.count)
		return error_new(ENODATA, "%s has no snapshots: record with --raw-stacks", path);
	return NULL;
}

void corpus_deinit(struct corpus *corpus)
{
	vector_for_each(capture, &corpus->captures)
		space_release(capture->space);
	vector_deinit(&corpus->captures);
	if (corpus->tracker)
		stage_free(&corpus->tracker->stage);
	if (corpus->store)
		store_free(corpus->store);
	arena_deinit(&corpus->bytes);
	catalog_deinit(&corpus->catalog);
}

uint64_t corpus_load_bias(const struct mapping *mapping, const struct image *image)
{
	vector_for_each(segment, &image->segments) {
		if (segment->is_code && segment->file_offset + segment->size > mapping->file_offset)
			return mapping->start - mapping->file_offset + segment->file_offset -
			       segment->address;
	}
	return 0;
}
