#include "modules/store.h"

#include <errno.h>
#include <pthread.h>

#include "core/map.h"
#include "modules/file.h"
#include "modules/mapped_file.h"
#include "modules/search.h"
#include "modules/vdso.h"

/* Each takes a descriptor, and perhaps another for its debug file. */
#define MAX_IDLE_IMAGES 64

/* Tells one state of a file from another without reading it. */
struct stamp {
	uint64_t device;
	uint64_t inode;
	uint64_t size;
	struct timespec changed;
};

struct entry {
	struct image *image;
	struct stamp stamp; /* of the file that it was last seen as */
	uint64_t last_use;
};

struct store {
	struct search_paths search;
	struct map missing; /* the ids of modules that were looked for in vain */
	struct map kept;    /* images that are held for good, by the id of their module */

	pthread_mutex_t lock; /* for what follows */
	VECTOR(struct entry) entries;
	uint64_t uses;
};

struct store *store_new(const struct search_paths *search)
{
	struct store *store = malloc(sizeof(*store));

	if (store)
		*store = (struct store){ .search = *search, .lock = PTHREAD_MUTEX_INITIALIZER };
	return store;
}

void store_free(struct store *store)
{
	vector_for_each(entry, &store->entries)
		image_release(entry->image);
	map_for_each(slot, &store->kept)
		image_release(slot->pointer);
	vector_deinit(&store->entries);
	map_deinit(&store->kept);
	map_deinit(&store->missing);
	free(store);
}

static struct store *lock(struct store *store)
{
	pthread_mutex_lock(&store->lock);
	return store;
}

static void unlock(struct store *store)
{
	pthread_mutex_unlock(&store->lock);
}

DEFINE_OWNED(struct store, unlock)

static struct image *use(struct store *store, struct entry *entry)
{
	entry->last_use = ++store->uses;
	return image_hold(entry->image);
}

static struct image *find_stamp(struct store *unlocked, const struct stamp *stamp)
{
	OWNED(unlock) struct store *store = lock(unlocked);

	vector_for_each(entry, &store->entries) {
		if (memcmp(&entry->stamp, stamp, sizeof(*stamp)) == 0)
			return use(store, entry);
	}
	return NULL;
}

/* Of two files of one build, the larger is the one that was not stripped. */
static struct image *find_build(struct store *unlocked, const struct build_id *id)
{
	OWNED(unlock) struct store *store = lock(unlocked);
	struct entry *best = NULL;

	vector_for_each(entry, &store->entries) {
		if (build_id_equal(&entry->image->build_id, id) &&
		    (!best || entry->image->file_size > best->image->file_size))
			best = entry;
	}
	return best ? use(store, best) : NULL;
}

static void drop_an_idle_image(struct store *store)
{
	struct entry *oldest = NULL;
	size_t idle = 0;

	vector_for_each(entry, &store->entries) {
		if (atomic_load(&entry->image->references) > 1)
			continue;
		idle++;
		if (!oldest || entry->last_use < oldest->last_use)
			oldest = entry;
	}
	if (idle < MAX_IDLE_IMAGES)
		return;
	image_release(oldest->image);
	*oldest = store->entries.items[--store->entries.count];
}

/* Gives a reference to @fresh, or to a copy of that file that is open already. */
static struct error *add(struct store *unlocked, struct image *fresh, struct stamp stamp,
			 struct image **image)
{
	OWNED(unlock) struct store *store = lock(unlocked);

	vector_for_each(entry, &store->entries) {
		if (build_id_equal(&entry->image->build_id, &fresh->build_id) &&
		    entry->image->file_size == fresh->file_size) {
			entry->stamp = stamp;
			*image = use(store, entry);
			return NULL;
		}
	}
	drop_an_idle_image(store);
	fresh->search = &store->search;
	TRY_ALLOC(vector_push(&store->entries, (struct entry){ fresh, stamp, ++store->uses }));
	*image = image_hold(image_hold(fresh));
	return NULL;
}

static struct error *open_vdso(struct store *store, const struct event *event, struct image **image)
{
	/* No file has inode 0, and no other entry has this size with it. */
	const struct stamp stamp = { .size = UINT64_MAX };
	OWNED(image_release) struct image *fresh = NULL;

	if (!vdso_is_ours(&event->mapping))
		return error_new(ENOTSUP, "the vdso of a 32-bit process is not read");
	*image = find_stamp(store, &stamp);
	if (*image)
		return NULL;
	TRY(vdso_open(&fresh));
	return add(store, fresh, stamp, image);
}

struct error *store_open_mapped(struct store *store, const struct event *event,
				struct image **image)
{
	OWNED(image_release) struct image *fresh = NULL;
	const char *path = event->mapping.path;
	OWNED(close) int located = -1;
	struct stat status;
	struct stamp stamp;
	int fd;

	if (strcmp(path, MODULE_VDSO) == 0)
		return open_vdso(store, event, image);
	located = mapped_file_locate(event, &status);
	if (located < 0)
		return error_system(errno, "cannot find the file that was mapped as %s", path);
	stamp = (struct stamp){ status.st_dev, status.st_ino, status.st_size, status.st_ctim };
	*image = find_stamp(store, &stamp);
	if (*image)
		return NULL;
	fd = file_reopen(located);
	if (fd < 0)
		return error_system(errno, "cannot open %s", path);
	TRY(image_from_fd(fd, path, &fresh));
	return add(store, fresh, stamp, image);
}

struct error *store_add(struct store *store, const struct module *module, const void *bytes,
			size_t size)
{
	OWNED(image_release) struct image *fresh = NULL;
	OWNED(image_release) struct image *added = NULL;
	struct image *kept;
	void *copy = malloc(MAX(size, 1));

	TRY_ALLOC(copy);
	TRY(image_from_memory(memcpy(copy, bytes, size), size, module->path, &fresh));
	TRY(add(store, fresh, (struct stamp){ 0 }, &added));
	return store_find_for_good(store, module, &kept);
}

struct error *store_find(struct store *store, const struct module *module, struct image **image)
{
	OWNED(image_release) struct image *fresh = NULL;

	*image = module->build_id.size ? find_build(store, &module->build_id) : NULL;
	if (*image || !module->build_id.size || map_get_number(&store->missing, module->id))
		return NULL;
	TRY(search_module(&store->search, module, &fresh));
	if (fresh)
		return add(store, fresh, (struct stamp){ 0 }, image);
	TRY_ALLOC(map_set_number(&store->missing, module->id, true));
	return NULL;
}

struct error *store_find_for_good(struct store *store, const struct module *module,
				  struct image **image)
{
	OWNED(image_release) struct image *found = NULL;

	*image = map_get(&store->kept, module->id);
	if (*image)
		return NULL;
	TRY(store_find(store, module, &found));
	TRY_ALLOC(!found || map_set(&store->kept, module->id, found));
	*image = TAKE(found);
	return NULL;
}
