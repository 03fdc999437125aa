#include "sampler/probes/loader.h"

#include <limits.h>
#include <sys/utsname.h>

#include "core/stream.h"
#include "core/text.h"
#include "modules/elf_tables.h"
#include "modules/file.h"

/* The layout of glibc's struct cache_file_new and struct file_entry_new. */
#define CACHE_PATH "/etc/ld.so.cache"
#define CACHE_MAGIC "glibc-ld.so.cache1.1"
#define CACHE_HEADER_SIZE 48
#define CACHE_ENTRY_SIZE 24
#define CACHE_ENTRY_PATH 8
#define MAX_CACHE_SIZE (16 * MIB)

#define USUAL_FOLDERS "/lib64:/usr/lib64:/lib:/usr/local/lib:/usr/lib:/system/lib64"

struct walk {
	loader_visitor *visit;
	void *context;
	uint32_t pid;
	char origin[PATH_MAX]; /* the program's folder */
	bool is_done;
};

static struct error *visit_file(struct walk *walk, const char *path)
{
	return walk->is_done ? NULL : walk->visit(walk->context, path, &walk->is_done);
}

/* Every file is offered, since a short name may stand for several versions of a library. */
static struct error *visit_folder(struct walk *walk, const char *path)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	OWNED(closedir) DIR *folder = NULL;
	const struct dirent *entry;

	if (walk->pid)
		buffer_printf(&text, "/proc/%u/root", walk->pid);
	buffer_text(&text, path);
	folder = opendir(buffer_string(&text));
	while (folder && (entry = readdir(folder))) {
		text.size = 0;
		buffer_printf(&text, "%s/%s", path, entry->d_name);
		TRY(walk->visit(walk->context, buffer_string(&text), &walk->is_done));
	}
	return NULL;
}

static struct error *visit_list(struct walk *walk, const char *list,
				struct error *(*visit)(struct walk *walk, const char *path))
{
	OWNED(free) char *copy = strdup(list ? list : "");

	TRY_ALLOC(copy);
	for (char *rest = *copy ? copy : NULL; rest && !walk->is_done;) {
		CLEANUP(buffer_deinit) struct buffer path = { 0 };
		const char *item = strsep(&rest, ":");

		if (text_starts_with(item, "$ORIGIN") || text_starts_with(item, "${ORIGIN}")) {
			buffer_text(&path, walk->origin);
			item += strcspn(item, "/");
		}
		buffer_text(&path, *item || path.size ? item : ".");
		TRY(visit(walk, buffer_string(&path)));
	}
	return NULL;
}

static struct error *visit_cache(struct walk *walk)
{
	struct stat status;
	OWNED(close)
	int located = walk->pid ? file_locate_in_root(walk->pid, CACHE_PATH, &status)
				: file_locate(CACHE_PATH, &status);
	OWNED(close) int fd = located < 0 ? -1 : file_reopen(located);
	CLEANUP(input_deinit) struct input input = { .fd = fd, .name = CACHE_PATH };
	struct cursor cache, entries;
	const uint8_t *start;

	if (fd < 0 || walk->is_done)
		return NULL;
	TRY(input_peek(&input, MIN((size_t)status.st_size, MAX_CACHE_SIZE), &cache));
	/* Before glibc 2.32, a table in an older format comes first. */
	start = memmem(cache.bytes, cache.size, CACHE_MAGIC, strlen(CACHE_MAGIC));
	if (!start)
		return NULL;
	entries = cache = cursor_over(start, cache.bytes + cache.size - start);
	cursor_skip(&entries, strlen(CACHE_MAGIC));
	for (uint64_t i = 0, count = cursor_u32(&entries); i < count && !entries.failed; i++) {
		cursor_seek(&entries, CACHE_HEADER_SIZE + i * CACHE_ENTRY_SIZE + CACHE_ENTRY_PATH);
		cursor_seek(&cache, cursor_u32(&entries));
		TRY(walk->visit(walk->context, cursor_string(&cache), &walk->is_done));
	}
	return NULL;
}

/* Debian's loader has its multiarch folders built in, and a small image has no cache. */
static struct error *visit_system(struct walk *walk)
{
	struct utsname system;
	char multiarch[2 * sizeof(system.machine) + 64];

	uname(&system);
	snprintf(multiarch, sizeof(multiarch), "/lib/%s-linux-gnu:/usr/lib/%s-linux-gnu",
		 system.machine, system.machine);
	TRY(visit_cache(walk));
	TRY(visit_list(walk, multiarch, visit_folder));
	return visit_list(walk, USUAL_FOLDERS, visit_folder);
}

/* The string that an entry of the dynamic section with @tag gives, or an empty one. */
static const char *dynamic_string(const struct image *program, int64_t tag, char text[PATH_MAX])
{
	Elf_Data *dynamic = program ? elf_tables_dynamic(program) : NULL;
	uint64_t strings = elf_tables_tag(dynamic, DT_STRTAB),
		 offset = elf_tables_tag(dynamic, tag);

	text[offset ? image_read(program, strings + offset, text, PATH_MAX - 1) : 0] = '\0';
	return text;
}

static const char *interpreter(const struct image *program, char text[PATH_MAX])
{
	GElf_Phdr segment;

	if (!program || !image_program_header(program, PT_INTERP, &segment))
		return "";
	text[image_read_file(program, segment.p_offset, text, PATH_MAX - 1)] = '\0';
	return text;
}

struct error *loader_search(const struct image *program, loader_visitor *visit, void *context)
{
	struct walk walk = { visit, context };
	char text[PATH_MAX];

	if (program && realpath(program->path, walk.origin))
		walk.origin[text_basename(walk.origin) - walk.origin] = '\0';
	TRY(visit_file(&walk, interpreter(program, text)));
	TRY(visit_list(&walk, getenv("LD_PRELOAD"), visit_file));
	if (!*dynamic_string(program, DT_RUNPATH, text))
		TRY(visit_list(&walk, dynamic_string(program, DT_RPATH, text), visit_folder));
	TRY(visit_list(&walk, getenv("LD_LIBRARY_PATH"), visit_folder));
	TRY(visit_list(&walk, dynamic_string(program, DT_RUNPATH, text), visit_folder));
	return visit_system(&walk);
}

struct error *loader_list_needed(const struct image *image, loader_visitor *visit, void *context)
{
	Elf_Data *dynamic = elf_tables_dynamic(image);
	const uint64_t strings = elf_tables_tag(dynamic, DT_STRTAB);
	struct walk walk = { visit, context };
	char text[PATH_MAX];
	GElf_Dyn entry;

	if (*interpreter(image, text)) {
		TRY(visit_file(&walk, text));
		TRY(visit_list(&walk, getenv("LD_PRELOAD"), visit_file));
	}
	for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag != DT_NEEDED)
			continue;
		text[image_read(image, strings + entry.d_un.d_val, text, PATH_MAX - 1)] = '\0';
		TRY(visit_file(&walk, text));
	}
	return NULL;
}

struct error *loader_search_system(uint32_t pid, loader_visitor *visit, void *context)
{
	return visit_system(&(struct walk){ visit, context, pid });
}
