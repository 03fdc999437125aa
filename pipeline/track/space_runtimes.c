#include "pipeline/track/space_runtimes.h"

#include "core/clock.h"
#include "sampler/targets/proc.h"

#define MAX_PROCESSES 1024

struct entry {
	/* One of these changes with any mapping. */
	uint64_t space_tag;
	size_t mapping_count;

	uint64_t used_ns;
	struct runtime_set set;
};

static void free_entry(struct entry *entry)
{
	if (entry)
		runtime_set_deinit(&entry->set);
	free(entry);
}

DEFINE_OWNED(struct entry, free_entry)

static struct error *add_mapping(const struct space_runtimes *self, const struct mapping *mapping,
				 struct runtime_set *set)
{
	const struct mapping_event event = { mapping->start, mapping->end, mapping->file_offset,
					     .module = mapping->module };
	OWNED(image_release) struct image *image = image_hold(mapping->image);
	const struct runtime_build *builds = NULL;

	if (!image && (self->searches_files || runtime_owns_file(mapping->module->path)))
		TRY(store_find(self->store, mapping->module, &image));
	if (image)
		TRY(runtime_find_builds(image, self->options->languages.hidden,
					self->options->search.notes, &builds));
	return builds ? runtime_set_map(set, &event, image, builds) : NULL;
}

static struct error *add_entry(struct space_runtimes *self, uint32_t pid, const struct space *space)
{
	OWNED(free_entry) struct entry *entry = malloc(sizeof(*entry));

	TRY_ALLOC(entry);
	*entry = (struct entry){ space->tag, space_mapping_count(space) };
	space_for_each(mapping, space) {
		if (mapping->kind == FRAME_USER)
			TRY(add_mapping(self, mapping, &entry->set));
	}
	space_runtimes_drop(self, pid);
	if (self->by_pid.count >= MAX_PROCESSES)
		space_runtimes_deinit(self);
	TRY_ALLOC(map_set(&self->by_pid, pid, entry));
	entry = NULL;
	return NULL;
}

struct error *space_runtimes_find(struct space_runtimes *self, uint32_t pid,
				  const struct space *space, struct runtime_set **found)
{
	struct entry *entry = map_get(&self->by_pid, pid);

	if (!entry || entry->space_tag != space->tag ||
	    entry->mapping_count != space_mapping_count(space))
		TRY(add_entry(self, pid, space));
	entry = map_probe(&self->by_pid, pid)->pointer;
	entry->used_ns = clock_ns(CLOCK_MONOTONIC);
	*found = entry->set.instances.count ? &entry->set : NULL;
	return NULL;
}

void space_runtimes_drop(struct space_runtimes *self, uint32_t pid)
{
	free_entry(map_remove(&self->by_pid, pid));
}

struct error *space_runtimes_sweep(struct space_runtimes *self, uint64_t time_ns)
{
	CLEANUP(vector_deinit) id_list old = { 0 };

	map_for_each(slot, &self->by_pid) {
		if (((struct entry *)slot->pointer)->used_ns < time_ns)
			TRY_ALLOC(vector_push(&old, slot->key));
	}
	vector_for_each(pid, &old)
		space_runtimes_drop(self, *pid);
	return NULL;
}

void space_runtimes_deinit(struct space_runtimes *self)
{
	map_for_each(slot, &self->by_pid)
		free_entry(slot->pointer);
	map_deinit(&self->by_pid);
	self->by_pid = (struct map){ 0 };
}
