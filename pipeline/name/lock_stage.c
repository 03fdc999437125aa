#include "pipeline/name/lock_stage.h"

#include "modules/store.h"
#include "modules/variables.h"
#include "pipeline/name/loaded_files.h"

/* How many mappings of code are tried, from a lock's address down. */
#define MAX_CANDIDATES 8

struct lock_stage {
	struct stage stage;
	struct catalog *catalog;
	struct store *store;
	bool is_live;
	struct loaded_files files;
};

/* A lock's module, and its address there. */
struct location {
	const struct mapping *mapping;
	uint64_t address;
};

/* Whether the data of the file that @mapping has code of reaches to @address. */
static bool find_in_file(const struct mapping *mapping, uint64_t address, struct location *location)
{
	uint64_t first = mapping->file_offset, end = first + (mapping->end - mapping->start);

	if (mapping->kind != FRAME_USER || !mapping->image)
		return false;
	/* A mapping starts with a whole page, which may begin in another segment. */
	vector_for_each(segment, &mapping->image->segments) {
		if (!segment->is_code || segment->file_offset >= end ||
		    segment->file_offset + segment->size <= first)
			continue;
		*location = (struct location){ mapping, mapping_frame_offset(mapping, address) -
								segment->file_offset +
								segment->address };
		return variables_may_be_at(mapping->image, location->address);
	}
	return false;
}

/*
 * A space has only code, and a file's data lies above its code. It may still have the code of a
 * library that was unloaded, so the nearest file need not be the one.
 */
static struct error *locate(struct lock_stage *self, const struct event *event,
			    struct location *found)
{
	const struct space *space = event->sample.space;
	const uint64_t address = event->sample.lock.address;
	const struct mapping *mapping = space_last_within(space, 0, address);
	bool is_loaded = false;

	for (int i = 0; mapping && i < MAX_CANDIDATES; i++) {
		if (find_in_file(mapping, address, found))
			TRY(loaded_files_check(&self->files, event, mapping, &is_loaded));
		if (is_loaded)
			return NULL;
		mapping = space_last_within(space, 0, mapping->start);
	}
	*found = (struct location){ 0 };
	return NULL;
}

static struct error *name(struct lock_stage *self, const struct module *module, struct image *image,
			  uint64_t address, struct wait_lock *lock)
{
	struct variable variable;
	const char *text = NULL;

	TRY(variables_find(image, address, &variable));
	if (variable.name)
		TRY_ALLOC(text = catalog_weak_text(self->catalog, variable.name,
						   variable.name_length));
	lock->symbol = catalog_symbol(self->catalog, module, text, variable.start);
	lock->offset = address - variable.start;
	TRY_ALLOC(lock->symbol);
	return NULL;
}

static struct error *name_recorded(struct lock_stage *self, struct wait_lock *lock)
{
	const struct module *module = lock->symbol->module;
	OWNED(image_release) struct image *image = NULL;

	TRY(store_find_for_names(self->store, module, &image));
	return image ? name(self, module, image, lock->offset, lock) : NULL;
}

static struct error *take_lock(struct lock_stage *self, struct event *event)
{
	struct wait_lock *lock = &event->sample.lock;
	struct location location = { 0 };

	if (lock->symbol)
		return lock->symbol->name ? NULL : name_recorded(self, lock);
	if (self->is_live)
		TRY(locate(self, event, &location));
	if (!location.mapping)
		return NULL;
	return name(self, location.mapping->module, location.mapping->image, location.address,
		    lock);
}

static struct error *take(struct stage *stage, struct event *event)
{
	if (event->type == EVENT_SAMPLE && event->sample.lock.address)
		TRY(take_lock(container_of(stage, struct lock_stage, stage), event));
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct lock_stage *self = container_of(stage, struct lock_stage, stage);

	loaded_files_deinit(&self->files);
	free(self);
}

struct stage *lock_stage_new(const struct tracker *tracker)
{
	return STAGE_NEW(struct lock_stage, { .take = take, .free = free_stage }, tracker->catalog,
			 tracker->store, tracker->options->is_live);
}
