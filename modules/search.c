#include "modules/search.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <zlib.h>

#include "core/map.h"
#include "core/text.h"
#include "modules/apk.h"
#include "modules/debuginfod.h"
#include "modules/elf_tables.h"
#include "modules/file.h"
#include "modules/folder_index.h"
#include "modules/section.h"

/* The layouts under it are gdb's, from "Debugging Information in Separate Files" in its manual. */
#define DEBUG_FOLDER "/usr/lib/debug"

struct search_cache {
	struct map refused; /* hashes of the paths that the user has been told of */
	bool has_indexed_symfs;
	struct folder_index symfs;
	struct debuginfod debuginfod;
};

/* What a file of the right build is good for. */
enum usefulness {
	USELESS,
	HAS_SYMBOLS,
	HAS_ALL,
};

struct file_query {
	const struct search_paths *search;
	int root;			 /* a container's, to look in as well; or -1 */
	const struct build_id *build_id; /* NULL if @check tells the right file */
	struct error *(*check)(const struct image *candidate, void *context, bool *is_right);
	void *context;
	enum usefulness (*rate)(const struct image *candidate); /* optional */

	enum usefulness usefulness; /* of the best so far; the search ends at HAS_ALL */
	struct image *found;
};

struct search_cache *search_cache_new(void)
{
	return calloc(1, sizeof(struct search_cache));
}

void search_cache_free(struct search_cache *cache)
{
	map_deinit(&cache->refused);
	folder_index_deinit(&cache->symfs);
	debuginfod_deinit(&cache->debuginfod);
	free(cache);
}

static void file_query_deinit(struct file_query *query)
{
	image_release(query->found);
}

static struct error *refuse(const struct search_paths *search, const char *path)
{
	uint64_t key = hash_bytes(path, strlen(path));

	if (map_get_number(&search->cache->refused, key))
		return NULL;
	notes_add(search->notes, "%s is another build than the one recorded, and is not used",
		  path);
	TRY_ALLOC(map_set_number(&search->cache->refused, key, true));
	return NULL;
}

/* Owns @fd, which is negative if there is no such file: but @path may be inside an archive. */
static struct error *consider(struct file_query *query, int fd, const char *path)
{
	OWNED(image_release) struct image *image = NULL;
	OWNED(error_free) struct error *error = NULL;
	bool is_right = false;
	enum usefulness usefulness;

	if (fd < 0 && !strstr(path, APK_SEPARATOR))
		return NULL;
	error = fd < 0 ? apk_open_path(path, &image) : image_from_fd(fd, path, &image);
	if (error)
		return error->code == ENOMEM ? TAKE(error) : NULL;
	image->search = query->search;
	if (query->build_id)
		is_right = build_id_equal(&image->build_id, query->build_id);
	else
		TRY(query->check(image, query->context, &is_right));
	if (!is_right)
		return refuse(query->search, path);
	usefulness = query->rate ? query->rate(image) : HAS_ALL;
	if (usefulness > query->usefulness) {
		image_release(query->found);
		query->found = TAKE(image);
		query->usefulness = usefulness;
	}
	return NULL;
}

/* Tries a path on this machine. */
PRINTF_LIKE(2, 3) static struct error *try_here(struct file_query *query, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	bool fits;

	va_start(arguments, format);
	fits = vsnprintf(path, sizeof(path), format, arguments) < PATH_MAX;
	va_end(arguments);
	return fits && query->usefulness < HAS_ALL ? consider(query, file_open(path), path) : NULL;
}

/* Tries a path of the target's: under --symfs, in the target's container, and on this machine. */
PRINTF_LIKE(2, 3) static struct error *try_path(struct file_query *query, const char *format, ...)
{
	const char *symfs = query->search->symfs;
	char path[PATH_MAX];
	va_list arguments;
	bool fits;

	va_start(arguments, format);
	fits = vsnprintf(path, sizeof(path), format, arguments) < PATH_MAX;
	va_end(arguments);
	if (!fits)
		return NULL;
	if (symfs)
		TRY(try_here(query, "%s%s%s", symfs, path[0] == '/' ? "" : "/", path));
	if (query->root >= 0 && query->usefulness < HAS_ALL)
		TRY(consider(query, file_open_under(query->root, path), path));
	return try_here(query, "%s", path);
}

static struct error *try_base_name(struct file_query *query, const char *path)
{
	const char *symfs = query->search->symfs;

	return symfs ? try_here(query, "%s/%s", symfs, text_basename(path)) : NULL;
}

static struct error *try_symfs_index(struct file_query *query)
{
	const struct search_paths *search = query->search;
	struct search_cache *cache = search->cache;

	if (!search->symfs || !query->build_id || query->usefulness == HAS_ALL)
		return NULL;
	if (!cache->has_indexed_symfs && strcmp(search->symfs, "/") != 0) {
		cache->has_indexed_symfs = true;
		TRY(folder_index_read(&cache->symfs, search->symfs, search->notes));
	}
	vector_for_each(file, &cache->symfs.files) {
		if (build_id_equal(&file->build_id, query->build_id))
			TRY(try_here(query, "%s", file->path));
	}
	return NULL;
}

/* perf-buildid-cache(1) keeps a folder for each build. Before Linux 4.8 it was the file itself. */
static struct error *try_perf_cache(struct file_query *query, const char *id)
{
	static const char *const names[] = { "/elf", "/debug", "/vdso", "" };
	const char *cache = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");

	for (size_t i = 0; (cache || home) && i < ARRAY_SIZE(names); i++)
		TRY(try_here(query, "%s%s/.build-id/%.2s/%s%s", cache ? cache : home,
			     cache ? "" : "/.debug", id, id + 2, names[i]));
	return NULL;
}

static struct error *try_build_id_folders(struct file_query *query, const char *suffix)
{
	char id[BUILD_ID_TEXT_SIZE];

	if (!query->build_id || query->build_id->is_hash || !query->build_id->size)
		return NULL;
	build_id_text(query->build_id, id);
	TRY(try_path(query, DEBUG_FOLDER "/.build-id/%.2s/%s%s", id, id + 2, suffix));
	return try_perf_cache(query, id);
}

/* The places that take time: all of --symfs, and then the network. */
static struct error *try_slow_places(struct file_query *query, enum debuginfod_file file)
{
	const struct search_paths *search = query->search;
	OWNED(free) char *path = NULL;

	TRY(try_symfs_index(query));
	if (search->may_download && query->build_id && query->usefulness < HAS_ALL)
		path = debuginfod_fetch(&search->cache->debuginfod, file, query->build_id,
					search->notes);
	return path ? try_here(query, "%s", path) : NULL;
}

/* A debug file has the build id of its module, but neither its code nor its file offsets. */
static enum usefulness rate_module(const struct image *image)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(image->elf, section))) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			return header.sh_type == SHT_NOBITS ? USELESS : HAS_ALL;
	}
	return HAS_ALL;
}

struct error *search_module(const struct search_paths *search, const struct module *module,
			    struct image **image)
{
	CLEANUP(file_query_deinit)
	struct file_query query = { search, -1, &module->build_id, .rate = rate_module };

	if (module->path[0] == '/')
		TRY(try_path(&query, "%s", module->path));
	TRY(try_base_name(&query, module->path));
	TRY(try_build_id_folders(&query, ""));
	TRY(try_slow_places(&query, DEBUGINFOD_EXECUTABLE));
	*image = TAKE(query.found);
	return NULL;
}

static enum usefulness rate_debug_file(const struct image *image)
{
	if (section_find(image, ".debug_info"))
		return HAS_ALL;
	return elf_tables_has_section(image, SHT_SYMTAB) ? HAS_SYMBOLS : USELESS;
}

static struct error *check_crc(const struct image *image, void *expected, bool *is_right)
{
	uint8_t block[64 * KIB];
	uLong crc = 0;
	size_t got;

	for (uint64_t at = 0; (got = image_read_file(image, at, block, sizeof(block))); at += got)
		crc = crc32(crc, block, got);
	*is_right = crc == *(const GElf_Word *)expected;
	return NULL;
}

/* How much of @path is its folder, with the last slash. */
static int folder_length(const char *path)
{
	return (int)(text_basename(path) - path);
}

/* Where there is no build id, the link's checksum tells the right file. */
static struct error *try_debuglink(struct file_query *query, const struct image *image,
				   GElf_Word *crc)
{
	const char *name = dwelf_elf_gnu_debuglink(image->elf, crc);
	int length = folder_length(image->path);

	if (!name || strchr(name, '/'))
		return NULL;
	if (strcmp(name, image->path + length) != 0)
		TRY(try_path(query, "%.*s%s", length, image->path, name));
	TRY(try_path(query, "%.*s.debug/%s", length, image->path, name));
	TRY(try_path(query, DEBUG_FOLDER "%.*s%s", length, image->path, name));
	return try_base_name(query, name);
}

static struct error *find_debug_file(void *link, struct image *image)
{
	struct image **debug_file = link;
	GElf_Word crc = 0;
	CLEANUP(file_query_deinit)
	struct file_query query = {
		.search = image->search,
		.root = image->root,
		.build_id = image->build_id.is_hash ? NULL : &image->build_id,
		.check = check_crc,
		.context = &crc,
		.rate = rate_debug_file,
	};

	if (!image->search || rate_debug_file(image) == HAS_ALL)
		return NULL;
	TRY(try_build_id_folders(&query, ".debug"));
	TRY(try_debuglink(&query, image, &crc));
	TRY(try_slow_places(&query, DEBUGINFOD_DEBUG_FILE));
	/* The search can come upon the image itself, which has nothing to add. */
	if (query.found &&
	    (query.usefulness == HAS_ALL || query.found->file_size != image->file_size))
		*debug_file = TAKE(query.found);
	return NULL;
}

/* The debug link was in the module's file, which is gone, so the usual name is tried. */
struct error *search_debug_file_alone(const struct search_paths *search,
				      const struct module *module, struct image **image)
{
	CLEANUP(file_query_deinit)
	struct file_query query = { search, -1, &module->build_id, .rate = rate_debug_file };
	const char *path = module->path;

	*image = NULL;
	if (!module->build_id.size || module->build_id.is_hash)
		return NULL;
	TRY(try_build_id_folders(&query, ".debug"));
	if (path[0] == '/') {
		TRY(try_path(&query, "%s.debug", path));
		TRY(try_path(&query, "%.*s.debug/%s.debug", folder_length(path), path,
			     text_basename(path)));
		TRY(try_path(&query, DEBUG_FOLDER "%s.debug", path));
	}
	TRY(try_slow_places(&query, DEBUGINFOD_DEBUG_FILE));
	if (query.found) {
		query.found->is_debug_file_alone = true;
		vector_deinit(&query.found->segments);
	}
	*image = TAKE(query.found);
	return NULL;
}

struct error *search_debug_file(struct image *image, struct image **debug_file)
{
	return image_load_link(image, IMAGE_DEBUG_FILE, find_debug_file, debug_file);
}

struct error *search_linked_file(const struct image *image, const struct image *holder,
				 const struct linked_file *link, struct image **found)
{
	CLEANUP(file_query_deinit)
	struct file_query query = { image->search, image->root, link->build_id, link->check,
				    link->context };
	const char *path = link->path, *name = text_basename(path);

	*found = NULL;
	if (!image->search)
		return NULL;
	if (path[0] == '/')
		TRY(try_path(&query, "%s", path));
	else if (link->folder)
		TRY(try_path(&query, "%s/%s", link->folder, path));
	if (path[0] != '/')
		TRY(try_path(&query, "%.*s%s", folder_length(holder->path), holder->path, path));
	TRY(try_path(&query, "%.*s%s", folder_length(image->path), image->path, name));
	TRY(try_base_name(&query, name));
	TRY(try_build_id_folders(&query, ".debug"));
	TRY(try_slow_places(&query, DEBUGINFOD_DEBUG_FILE));
	*found = TAKE(query.found);
	return NULL;
}
