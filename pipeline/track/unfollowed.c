#include "pipeline/track/unfollowed.h"

#include <errno.h>

#include "core/clock.h"
#include "modules/file.h"
#include "modules/jit/jit.h"
#include "pipeline/track/opener.h"
#include "sampler/targets/proc.h"
#include "sampler/targets/proc_maps.h"

#define MAX_LISTINGS 1024

struct listed_process {
	struct code_view view; /* held */
	uint64_t time_ns;
};

static void free_listing(struct listed_process *listing)
{
	space_release(listing->view.space);
	jit_release(listing->view.jit);
	free(listing);
}

void unfollowed_deinit(struct unfollowed *unfollowed)
{
	map_for_each(slot, &unfollowed->told)
		space_release(slot->pointer);
	map_for_each(slot, &unfollowed->listed)
		free_listing(slot->pointer);
	map_deinit(&unfollowed->told);
	map_deinit(&unfollowed->listed);
}

/* The event has no thread, so that the path is taken as ours whatever process has that id. */
static struct error *open_told(struct store *store, struct event *event)
{
	struct mapping_event *mapping = &event->mapping;
	OWNED(close) int located = -1;
	struct stat status;

	if (strcmp(mapping->path, MODULE_VDSO) != 0) {
		located = file_locate(mapping->path, &status);
		if (located < 0)
			return error_system(errno, "cannot open %s", mapping->path);
		mapping->identity = (struct file_identity){ status.st_dev, status.st_ino };
	}
	TRY(store_open_mapped(store, event, &mapping->image));
	mapping->build_id = mapping->image->build_id;
	return NULL;
}

struct error *unfollowed_tell(struct unfollowed *unfollowed, uint32_t pid,
			      const struct mapping_event *mapping)
{
	struct event event = { EVENT_MAPPING, .mapping = *mapping };
	OWNED(image_release) struct image *image = NULL;
	struct space *space = map_get(&unfollowed->told, pid);
	struct error *error;

	if (mapping->kind == FRAME_USER && !mapping->build_id.size)
		TRY(open_told(unfollowed->store, &event));
	image = event.mapping.image;
	if (!space) {
		OWNED(space_release) struct space *empty = space_new(unfollowed->last_tag);

		TRY_ALLOC(empty && map_set(&unfollowed->told, pid, empty));
		space = TAKE(empty);
	}
	event.pid = pid;
	error = space_map_event(&space, unfollowed->catalog, &event);
	map_probe(&unfollowed->told, pid)->pointer = space;
	return error;
}

void unfollowed_forget(struct unfollowed *unfollowed, uint32_t pid)
{
	space_release(map_remove(&unfollowed->told, pid));
}

/* A main thread that has exited shows no mappings, though the others run on. */
static struct error *read_maps(uint32_t pid, struct proc_maps *maps)
{
	CLEANUP(vector_deinit) id_list tids = { 0 };

	TRY(proc_maps_read(maps, pid));
	if (maps->lines.count)
		return NULL;
	error_free(proc_list_threads(pid, &tids));
	if (tids.count < 2)
		return NULL;
	proc_maps_deinit(maps);
	return proc_maps_read(maps, tids.items[tids.count - 1]);
}

/* The mapping of @space, which may be NULL, that is just what was @listed; or NULL. */
static const struct mapping *find_same(const struct space *space,
				       const struct mapping_event *listed)
{
	const struct mapping *known = space ? space_find(space, listed->start) : NULL;

	return known && known->start == listed->start && known->end == listed->end &&
			       known->file_offset == listed->file_offset &&
			       known->inode == listed->identity.inode
		       ? known
		       : NULL;
}

static bool is_current(const struct space *space, const struct proc_maps *maps)
{
	size_t count = 0;

	vector_for_each(line, &maps->lines) {
		if (line->is_code && !find_same(space, &line->mapping))
			return false;
		count += line->is_code;
	}
	return space && count == space_mapping_count(space);
}

static struct error *add_listed(const struct unfollowed *unfollowed, struct event event,
				struct space **space)
{
	OWNED(image_release) struct image *image = NULL;

	TRY(opener_open_mapping(unfollowed->store, &event, unfollowed->notes));
	image = event.mapping.image;
	return space_map_event(space, unfollowed->catalog, &event);
}

/* What was known of generated code holds only while one of its mappings stays. */
static struct error *renew_jit(const struct unfollowed *unfollowed, uint32_t pid,
			       const struct proc_maps *maps, struct listed_process *listing)
{
	bool has_any = false;

	vector_for_each(line, &maps->lines) {
		if (!line->is_code || line->mapping.kind != FRAME_JIT)
			continue;
		if (find_same(listing->view.space, &line->mapping))
			return NULL;
		has_any = true;
	}
	jit_release(TAKE(listing->view.jit));
	if (!has_any)
		return NULL;
	listing->view.jit = jit_new(NULL, UINT64_MAX, unfollowed->notes);
	TRY_ALLOC(listing->view.jit && (listing->view.jit->origin = jit_origin_note(pid, NULL)));
	return NULL;
}

static struct error *renew(struct unfollowed *unfollowed, uint32_t pid,
			   const struct proc_maps *maps, struct listed_process *listing)
{
	OWNED(space_release) struct space *space = space_new(unfollowed->last_tag);

	TRY_ALLOC(space);
	TRY(renew_jit(unfollowed, pid, maps, listing));
	vector_for_each(line, &maps->lines) {
		const struct event event = { EVENT_MAPPING, pid, maps->tid,
					     .mapping = line->mapping };
		const struct mapping *known = find_same(listing->view.space, &line->mapping);

		if (line->is_code)
			TRY(known ? space_map(&space, known)
				  : add_listed(unfollowed, event, &space));
	}
	space_release(listing->view.space);
	listing->view.space = TAKE(space);
	return NULL;
}

/* Returns NULL without memory. */
static struct listed_process *add_listing(struct unfollowed *unfollowed, uint32_t pid)
{
	OWNED(free) struct listed_process *listing = calloc(1, sizeof(*listing));

	return listing && map_set(&unfollowed->listed, pid, listing) ? TAKE(listing) : NULL;
}

struct error *unfollowed_list(struct unfollowed *unfollowed, uint32_t pid, uint64_t time_ns,
			      struct code_view *view)
{
	struct listed_process *listing = map_get(&unfollowed->listed, pid);
	CLEANUP(proc_maps_deinit) struct proc_maps maps = { 0 };
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (!listing || listing->time_ns < time_ns)
		TRY(read_maps(pid, &maps));
	if (maps.lines.count) {
		if (!listing && unfollowed->listed.count >= MAX_LISTINGS)
			TRY(unfollowed_sweep(unfollowed, UINT64_MAX));
		listing = listing ?: add_listing(unfollowed, pid);
		TRY_ALLOC(listing);
		if (!is_current(listing->view.space, &maps))
			TRY(renew(unfollowed, pid, &maps, listing));
		listing->time_ns = now_ns;
	}
	*view = listing ? listing->view : (struct code_view){ 0 };
	return NULL;
}

struct error *unfollowed_sweep(struct unfollowed *unfollowed, uint64_t time_ns)
{
	CLEANUP(vector_deinit) id_list old = { 0 };

	map_for_each(slot, &unfollowed->listed) {
		if (((struct listed_process *)slot->pointer)->time_ns < time_ns)
			TRY_ALLOC(vector_push(&old, slot->key));
	}
	vector_for_each(pid, &old)
		free_listing(map_remove(&unfollowed->listed, *pid));
	return NULL;
}
