#include "modules/store.h"

#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>

#include "core/map.h"
#include "modules/apk.h"
#include "modules/file.h"
#include "modules/mapped_file.h"
#include "modules/search.h"
#include "modules/vdso.h"

/* Each takes a descriptor, and perhaps another for its debug file. */
#define MAX_IDLE_IMAGES 64

/* Once half of the descriptors are in use, small files are copied into memory and closed. */
#define MAX_COPY_BYTES (2 * MIB)
#define MAX_COPIED_BYTES (64 * MIB)
/* These are left for /proc, debug files and the next output file. */
#define SPARE_DESCRIPTORS 24

/* Tells one state of a file from another without reading it. */
struct file_version {
	uint64_t device;
	uint64_t inode;
	uint64_t size;
	struct timespec changed;
	uint64_t member_offset; /* in an archive; or 0 */
};

struct entry {
	struct image *image;
	struct file_version version; /* of the file that it was last seen as */
	uint64_t last_use;
	struct file_identity mapped; /* what the kernel's record said of the image's own file */
};

struct store {
	struct search_paths search;
	struct map missing; /* the ids of modules that were looked for and not found */
	struct map kept;    /* images that store_find_and_keep() holds, by the id of their module */
	struct map debug_files; /* of modules that are missing, by their ids */
	struct map missing_debug_files;

	pthread_mutex_t lock; /* for what follows */
	VECTOR(struct entry) entries;
	uint64_t uses;
	struct map member_paths; /* by their hashes; events point to them */
	atomic_bool has_been_short;
};

struct store *store_new(const struct search_paths *search)
{
	OWNED(free) struct store *store = malloc(sizeof(*store));

	if (!store)
		return NULL;
	*store = (struct store){ .search = *search, .lock = PTHREAD_MUTEX_INITIALIZER };
	store->search.cache = search_cache_new();
	return store->search.cache ? TAKE(store) : NULL;
}

static void release_images(struct map *images)
{
	map_for_each(slot, images)
		image_release(slot->pointer);
	map_deinit(images);
}

void store_free(struct store *store)
{
	vector_for_each(entry, &store->entries)
		image_release(entry->image);
	release_images(&store->kept);
	release_images(&store->debug_files);
	map_for_each(slot, &store->member_paths)
		free(slot->pointer);
	map_deinit(&store->member_paths);
	vector_deinit(&store->entries);
	map_deinit(&store->missing);
	map_deinit(&store->missing_debug_files);
	search_cache_free(store->search.cache);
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

static size_t descriptor_limit(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) ? SIZE_MAX : limit.rlim_cur;
}

static size_t max_idle_images(void)
{
	return MIN(MAX_IDLE_IMAGES, descriptor_limit() / 8);
}

/* A file that was written over, as cp(1) does, no longer holds the build that it was opened as. */
static bool is_intact(const struct entry *entry)
{
	return !image_has_changed(entry->image);
}

/* For a file that has gone with its process. While it is open here, its inode is not reused. */
static struct image *find_mapped(struct store *unlocked, const struct mapping_event *mapping)
{
	OWNED(unlock) struct store *store = lock(unlocked);

	vector_for_each(entry, &store->entries) {
		if (mapping->identity.inode && entry->image->fd >= 0 &&
		    memcmp(&entry->mapped, &mapping->identity, sizeof(entry->mapped)) == 0 &&
		    strcmp(entry->image->path, mapping->path) == 0 && is_intact(entry))
			return use(store, entry);
	}
	return NULL;
}

static struct file_version version_of(const struct stat *status, uint64_t member_offset)
{
	return (struct file_version){ status->st_dev, status->st_ino, status->st_size,
				      status->st_ctim, member_offset };
}

static struct image *find_version(struct store *unlocked, const struct file_version *version)
{
	OWNED(unlock) struct store *store = lock(unlocked);

	vector_for_each(entry, &store->entries) {
		if (memcmp(&entry->version, version, sizeof(*version)) == 0 && is_intact(entry))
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
		    (!best ||
		     (is_intact(entry) &&
		      (entry->image->file_size > best->image->file_size || !is_intact(best)))))
			best = entry;
	}
	return best ? use(store, best) : NULL;
}

/* Returns whether there were too many. */
static bool drop_an_idle_image(struct store *store)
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
	if (!oldest || idle < max_idle_images())
		return false;
	image_release(oldest->image);
	*oldest = store->entries.items[--store->entries.count];
	return true;
}

void store_close_idle(struct store *store)
{
	lock(store);
	while (drop_an_idle_image(store))
		continue;
	unlock(store);
}

/* Gives a reference to @fresh, or to a copy of that file that is open already. */
static struct error *add(struct store *unlocked, struct image *fresh, struct entry added,
			 struct image **image)
{
	OWNED(unlock) struct store *store = lock(unlocked);

	vector_for_each(entry, &store->entries) {
		if (build_id_equal(&entry->image->build_id, &fresh->build_id) &&
		    entry->image->file_size == fresh->file_size && is_intact(entry)) {
			entry->version = added.version;
			*image = use(store, entry);
			return NULL;
		}
	}
	while (drop_an_idle_image(store))
		continue;
	added.image = fresh;
	added.last_use = ++store->uses;
	fresh->search = &store->search;
	TRY_ALLOC(vector_push(&store->entries, added));
	*image = image_hold(image_hold(fresh));
	return NULL;
}

static struct error *open_vdso(struct store *store, const struct event *event, struct image **image)
{
	const bool is_ours = vdso_is_ours(&event->mapping);
	/* No file has inode 0, and no other entry has one of these sizes with it. */
	const struct file_version version = { .size = is_ours ? UINT64_MAX : UINT32_MAX };
	OWNED(image_release) struct image *fresh = NULL;

	*image = find_version(store, &version);
	if (*image)
		return NULL;
	TRY(is_ours ? vdso_open(&fresh) : vdso_open_32_bit(event, &fresh));
	return add(store, fresh, (struct entry){ .version = version }, image);
}

static size_t copied_bytes(struct store *unlocked)
{
	OWNED(unlock) struct store *store = lock(unlocked);
	size_t bytes = 0;

	vector_for_each(entry, &store->entries)
		bytes += entry->image->memory ? entry->image->file_size : 0;
	return bytes;
}

/* A new descriptor is the lowest that is free, so its number says that all below it are taken. */
static struct error *spare_descriptor(struct store *store, struct image **image)
{
	OWNED(image_release) struct image *open = NULL;
	size_t size = (*image)->file_size, limit = descriptor_limit();
	void *copy;

	if ((size_t)(*image)->fd < limit / 2)
		return NULL;
	if (size > MAX_COPY_BYTES || copied_bytes(store) + size > MAX_COPIED_BYTES)
		return (size_t)(*image)->fd + SPARE_DESCRIPTORS < limit
			       ? NULL
			       : error_system(EMFILE, "cannot keep %s open", (*image)->path);
	copy = malloc(size);
	TRY_ALLOC(copy);
	open = TAKE(*image);
	return image_from_memory(copy, image_read_file(open, 0, copy, size), open->path, image);
}

bool store_first_shortage(struct store *store)
{
	return !atomic_exchange(&store->has_been_short, true);
}

static struct error *open_located(struct store *store, const struct event *event, int located,
				  const struct stat *status, struct image **image)
{
	OWNED(image_release) struct image *fresh = NULL;
	const struct file_version version = version_of(status, 0);
	const char *path = event->mapping.path;
	int fd;

	*image = find_version(store, &version);
	if (*image)
		return NULL;
	fd = file_reopen(located);
	if (fd < 0)
		return error_system(errno, "cannot open %s", path);
	TRY(image_from_fd(fd, path, &fresh));
	TRY(spare_descriptor(store, &fresh));
	if ((size_t)fd < descriptor_limit() / 2)
		fresh->root = file_locate_other_root(event->tid);
	return add(store, fresh,
		   (struct entry){ .version = version, .mapped = event->mapping.identity }, image);
}

struct error *store_open_mapped(struct store *store, const struct event *event,
				struct image **image)
{
	OWNED(image_release) struct image *found = NULL;
	const char *path = event->mapping.path;
	OWNED(close) int located = -1;
	struct stat status;

	if (strcmp(path, MODULE_VDSO) == 0)
		return open_vdso(store, event, image);
	located = mapped_file_locate(event, &status);
	if (located < 0) {
		int code = errno;

		*image = find_mapped(store, &event->mapping);
		return *image ? NULL
			      : error_system(code, "cannot find the file mapped as %s", path);
	}
	TRY(open_located(store, event, located, &status, &found));
	if (fstat(located, &status) == 0 && mapped_file_is_newer(event, &status))
		return error_new(ESTALE, "%s was overwritten after it was mapped", path);
	*image = TAKE(found);
	return NULL;
}

/* A copy of @path that lasts as long as the store, or NULL. */
static const char *keep_member_path(struct store *unlocked, struct buffer *path)
{
	OWNED(unlock) struct store *store = lock(unlocked);
	uint64_t key = hash_bytes(path->bytes, path->size);
	const char *kept = map_get(&store->member_paths, key);
	OWNED(free) char *copy = kept || path->failed ? NULL : strdup(buffer_string(path));

	return copy && map_set(&store->member_paths, key, copy) ? TAKE(copy) : kept;
}

static struct error *open_member(struct store *store, const struct zip *zip,
				 const struct stat *status, struct mapping_event *mapping)
{
	OWNED(image_release) struct image *fresh = NULL;
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	struct zip_member member;
	struct file_version version;
	const char *path;

	if (!zip_find_offset(zip, mapping->file_offset, &member))
		return error_new(ENOEXEC, "no member of %s is mapped", mapping->path);
	apk_member_path(&text, mapping->path, &member);
	path = keep_member_path(store, &text);
	TRY_ALLOC(path);
	version = version_of(status, member.offset);
	mapping->image = find_version(store, &version);
	if (!mapping->image) {
		TRY(apk_open_member(zip, &member, path, &fresh));
		TRY(add(store, fresh, (struct entry){ .version = version }, &mapping->image));
	}
	mapping->path = path;
	mapping->member_offset = member.offset;
	mapping->file_offset -= member.offset;
	return NULL;
}

struct error *store_open_member(struct store *store, struct event *event)
{
	CLEANUP(zip_deinit) struct zip zip = { 0 };
	struct stat status;
	/* A member comes after its header. */
	OWNED(close)
	int located = event->mapping.file_offset ? mapped_file_locate(event, &status) : -1;
	OWNED(close) int fd = located < 0 ? -1 : file_reopen(located);

	if (fd < 0)
		return error_new(ENOEXEC, "%s is not an ELF file", event->mapping.path);
	TRY(zip_init(&zip, fd, event->mapping.path));
	return open_member(store, &zip, &status, &event->mapping);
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
	TRY(add(store, fresh, (struct entry){ 0 }, &added));
	return store_find_and_keep(store, module, &kept);
}

struct error *store_find(struct store *store, const struct module *module, struct image **image)
{
	OWNED(image_release) struct image *fresh = NULL;

	*image = module->build_id.size ? find_build(store, &module->build_id) : NULL;
	if (*image || !module->build_id.size || map_get_number(&store->missing, module->id))
		return NULL;
	TRY(search_module(&store->search, module, &fresh));
	if (fresh)
		return add(store, fresh, (struct entry){ 0 }, image);
	TRY_ALLOC(map_set_number(&store->missing, module->id, true));
	return NULL;
}

struct error *store_find_for_names(struct store *store, const struct module *module,
				   struct image **image)
{
	OWNED(image_release) struct image *fresh = NULL;

	TRY(store_find(store, module, image));
	if (!*image)
		*image = image_hold(map_get(&store->debug_files, module->id));
	if (*image || map_get_number(&store->missing_debug_files, module->id))
		return NULL;
	TRY(search_debug_file_alone(&store->search, module, &fresh));
	TRY_ALLOC(fresh ? map_set(&store->debug_files, module->id, fresh)
			: map_set_number(&store->missing_debug_files, module->id, true));
	*image = image_hold(TAKE(fresh));
	return NULL;
}

struct error *store_find_and_keep(struct store *store, const struct module *module,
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

bool store_keeps_too_many(const struct store *store)
{
	size_t unmapped = 0;

	map_for_each(slot, &store->kept) {
		const struct image *image = slot->pointer;

		/* An image that nothing maps has two references: its entry's, and this list's. */
		unmapped += atomic_load(&image->references) <= 2;
	}
	return unmapped > max_idle_images();
}

void store_release_kept(struct store *store)
{
	release_images(&store->kept);
	release_images(&store->debug_files);
	store_close_idle(store);
}

void store_free_caches(struct store *store)
{
	map_deinit(&store->missing);
	map_deinit(&store->missing_debug_files);
	lock(store);
	vector_for_each(entry, &store->entries) {
		image_free_part(entry->image, IMAGE_RULES);
		image_free_part(entry->image, IMAGE_DEBUG_INFO);
	}
	unlock(store);
}
