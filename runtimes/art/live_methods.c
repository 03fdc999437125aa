#include "runtimes/art/live_methods.h"

#include "core/clock.h"
#include "modules/process_memory.h"

#define IN_MEMORY_MODULE "[dex in memory]"

/* For so long after a file was unloaded, samples from its time may still come. */
#define UNLOADED_GRACE_NS NS_PER_S

/* These reads are too large for a raw recording's log. That has the frames themselves instead. */
static bool read_process(void *context, uint64_t address, void *to, size_t size)
{
	const struct event *event = ((const struct live_methods *)context)->sample->event;

	/* Either thread may have ended. */
	return process_memory_read(event->tid, address, to, size) == size ||
	       process_memory_read(event->pid, address, to, size) == size;
}

void live_methods_init(struct live_methods *methods, struct dex_pool *pool,
		       const struct runtime_sample *sample, uint64_t descriptor, enum arch arch)
{
	*methods = (struct live_methods){ pool,
					  sample,
					  { { descriptor, arch, read_process, methods } } };
}

static void close_file(struct live_methods *methods, struct listed_dex *file)
{
	if (file->dex && file->dex->memory)
		methods->copied_bytes -= file->header.extent_size;
	dex_pool_release(methods->pool, TAKE(file->dex));
}

void live_methods_deinit(struct live_methods *methods)
{
	vector_for_each(file, &methods->list.files)
		close_file(methods, file);
	vector_deinit(&methods->list.files);
	vector_deinit(&methods->known);
	map_deinit(&methods->places);
	vector_deinit(&methods->matches);
}

static struct error *catch_up(struct live_methods *methods)
{
	struct dex_list *list = &methods->list;
	uint64_t time_ns = methods->sample->time_ns;
	bool has_changed = false;
	size_t kept = 0;

	if (time_ns > list->read_ns)
		TRY(dex_list_read(list, clock_ns(CLOCK_MONOTONIC), &has_changed));
	if (!has_changed)
		return NULL;
	methods->known.count = 0;
	map_clear(&methods->places);
	vector_for_each(file, &list->files) {
		if (file->until_ns < excess(time_ns, UNLOADED_GRACE_NS))
			close_file(methods, file);
		else
			list->files.items[kept++] = *file;
	}
	list->files.count = kept;
	return NULL;
}

static struct error *copy_file(struct live_methods *methods, struct listed_dex *file)
{
	const struct dex_list *list = &methods->list;
	uint64_t size = file->header.extent_size;
	OWNED(free) uint8_t *copy = NULL;

	if (size > LIVE_METHODS_MAX_COPIED_BYTES - methods->copied_bytes)
		return NULL;
	TRY_ALLOC(copy = malloc(size));
	if (!read_process(methods, listed_dex_start(file), copy, size) ||
	    !debug_list_has(&list->source, list->descriptor.kind, &file->entry))
		return NULL;
	TRY(dex_pool_adopt(methods->pool, TAKE(copy), &file->header, &file->dex));
	methods->copied_bytes += size;
	return NULL;
}

static struct error *open_file(struct live_methods *methods, struct listed_dex *file)
{
	const struct runtime_sample *sample = methods->sample;
	struct build_id id = build_id_from(&file->header.hash, sizeof(file->header.hash));
	CLEANUP(data_mapping_deinit) struct data_mapping mapping = { .fd = -1 };
	uint64_t start = listed_dex_start(file);
	const char *path = IN_MEMORY_MODULE;

	file->is_sought = true;
	file->module_start = start;
	TRY(sample->find_mapping(sample->event, file->entry.file_address, &mapping));
	if (mapping.fd >= 0)
		TRY(dex_pool_open(methods->pool, mapping.fd, start - mapping.file_start,
				  &file->header, &file->dex));
	if (file->dex)
		file->module_start = mapping.file_start;
	else
		TRY(copy_file(methods, file));
	if (!file->dex)
		return NULL;
	/* Android names anonymous memory for the archive that it was extracted from. */
	if (mapping.path && (mapping.fd >= 0 || strstr(mapping.path, "dex")))
		path = mapping.path;
	id.is_hash = true;
	TRY_ALLOC(file->module = catalog_weak_module(sample->catalog, path, &id));
	return NULL;
}

/* A file that two class loaders use is listed twice. */
static bool is_matched(const dex_matches *matches, const struct listed_dex *file)
{
	vector_for_each(match, matches) {
		if (match->dex->header.hash == file->header.hash)
			return true;
	}
	return false;
}

/* Also narrows the times of @method to those in which the same files were at @dex_pc. */
static bool was_loaded(const struct listed_dex *file, uint64_t time_ns, struct known_method *method)
{
	const uint64_t changes_ns[] = { file->from_ns, file->until_ns };

	for (size_t i = 0; i < ARRAY_SIZE(changes_ns); i++) {
		if (changes_ns[i] <= time_ns)
			method->from_ns = MAX(method->from_ns, changes_ns[i]);
		else
			method->until_ns = MIN(method->until_ns, changes_ns[i]);
	}
	return time_ns >= file->from_ns && time_ns < file->until_ns;
}

static struct error *look_up(struct live_methods *methods, uint64_t dex_pc, bool is_exact,
			     struct known_method *method)
{
	dex_matches *matches = &methods->matches;
	struct frame key = { 0 };

	*method = (struct known_method){ .until_ns = UINT64_MAX };
	matches->count = 0;
	vector_for_each(file, &methods->list.files) {
		if (!listed_dex_holds(file, dex_pc) ||
		    !was_loaded(file, methods->sample->time_ns, method) ||
		    is_matched(matches, file))
			continue;
		if (!file->is_sought)
			TRY(open_file(methods, file));
		if (file->dex)
			TRY(dex_matches_try(matches, file->dex, dex_pc - listed_dex_start(file)));
		if (matches->count && !key.module)
			key = (struct frame){ file->module, dex_pc - file->module_start,
					      .variant = (uint32_t)file->module_start };
	}
	return key.module ? dex_frame_make(methods->sample->catalog, key, matches, is_exact,
					   &method->frame)
			  : NULL;
}

struct error *live_methods_find(struct live_methods *methods, uint64_t dex_pc, bool is_exact,
				struct frame **frame)
{
	uint64_t key = dex_pc << 1 | is_exact, time_ns = methods->sample->time_ns, place;
	struct known_method *method;

	*frame = NULL;
	TRY(catch_up(methods));
	if (!dex_list_covers(&methods->list, time_ns))
		return NULL;
	place = map_get_number(&methods->places, key);
	if (!place) {
		place = methods->known.count + 1;
		TRY_ALLOC(vector_extend(&methods->known, place) &&
			  map_set_number(&methods->places, key, place));
	}
	method = &methods->known.items[place - 1];
	if (time_ns < method->from_ns || time_ns >= method->until_ns)
		TRY(look_up(methods, dex_pc, is_exact, method));
	*frame = method->frame;
	return NULL;
}
