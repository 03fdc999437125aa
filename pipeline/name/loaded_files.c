#include "pipeline/name/loaded_files.h"

#include <inttypes.h>
#include <limits.h>

#include "core/clock.h"
#include "core/text.h"
#include "modules/elf_tables.h"
#include "sampler/probes/loader.h"

#define MAX_REMEMBERED 4096

#define NOT_SEEN_NS 1
#define FOREVER_NS UINT64_MAX

/* What is known of a library's name. */
enum need {
	NEEDED = 1,
	FOLLOWED, /* those that it needs have been added too */
};

void loaded_files_deinit(struct loaded_files *files)
{
	map_deinit(&files->times);
}

static uint64_t hash_name(const char *path)
{
	const char *name = text_basename(path);

	return hash_bytes(name, strlen(name));
}

/* That by which other files ask for it. */
static uint64_t hash_own_name(const struct mapping *mapping)
{
	Elf_Data *dynamic = elf_tables_dynamic(mapping->image);
	const uint64_t offset = elf_tables_tag(dynamic, DT_SONAME);
	char name[NAME_MAX + 1] = "";

	if (offset)
		image_read(mapping->image, elf_tables_tag(dynamic, DT_STRTAB) + offset, name,
			   NAME_MAX);
	return hash_name(*name ? name : mapping->module->path);
}

/* A program, or a library that forbids its unloading. */
static bool stays_by_itself(const struct image *image)
{
	Elf_Data *dynamic = elf_tables_dynamic(image);
	GElf_Phdr header;

	return !dynamic || image_program_header(image, PT_INTERP, &header) ||
	       elf_tables_tag(dynamic, DT_FLAGS_1) & (DF_1_PIE | DF_1_NODELETE);
}

static struct error *add_need(void *needs, const char *path, bool *is_done)
{
	const uint64_t name = hash_name(path);

	TRY_ALLOC(map_get_number(needs, name) || map_set_number(needs, name, NEEDED));
	return NULL;
}

static struct error *follow_needs(const struct space *space, struct map *needs, bool *has_grown)
{
	space_for_each(mapping, space) {
		uint64_t name, need;

		if (mapping->kind != FRAME_USER || !mapping->image)
			continue;
		name = hash_own_name(mapping);
		need = map_get_number(needs, name);
		if (need == FOLLOWED || (!need && !stays_by_itself(mapping->image)))
			continue;
		TRY_ALLOC(map_set_number(needs, name, FOLLOWED));
		TRY(loader_list_needed(mapping->image, add_need, needs));
		*has_grown = true;
	}
	return NULL;
}

/* A file stays as long as one that needs it. */
static struct error *find_lifetime(const struct space *space, const struct mapping *mapping,
				   uint64_t *until_ns)
{
	CLEANUP(map_deinit) struct map needs = { 0 };
	const uint64_t name = hash_own_name(mapping);
	bool has_grown = !stays_by_itself(mapping->image);

	*until_ns = FOREVER_NS;
	while (has_grown && !map_get_number(&needs, name)) {
		has_grown = false;
		TRY(follow_needs(space, &needs, &has_grown));
		if (!has_grown)
			*until_ns = NOT_SEEN_NS;
	}
	return NULL;
}

static bool is_mapped_now(uint32_t tid, const struct mapping *mapping)
{
	char entry[80], target[PATH_MAX] = "";

	snprintf(entry, sizeof(entry), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid,
		 mapping->start, mapping->end);
	return readlink(entry, target, sizeof(target) - 1) > 0 &&
	       text_starts_with(target, mapping->module->path);
}

static bool is_on_stack(const struct sample *sample, const struct module *module)
{
	for (uint32_t i = 0; sample->has_stack && i < sample->stack.depth; i++) {
		if (sample->stack.frames[i]->module == module)
			return true;
	}
	return false;
}

struct error *loaded_files_check(struct loaded_files *files, const struct event *event,
				 const struct mapping *mapping, bool *is_loaded)
{
	const uint64_t key = hash_pair(map_key(event->pid, mapping->module->id), mapping->start);
	uint64_t until_ns = map_get_number(&files->times, key);

	*is_loaded = event->time_ns <= until_ns || is_on_stack(&event->sample, mapping->module);
	if (*is_loaded)
		return NULL;
	if (!until_ns)
		TRY(find_lifetime(event->sample.space, mapping, &until_ns));
	if (until_ns != FOREVER_NS) {
		const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

		if (is_mapped_now(event->pid, mapping) || is_mapped_now(event->tid, mapping))
			until_ns = now_ns;
	}
	*is_loaded = event->time_ns <= until_ns;
	if (files->times.count == MAX_REMEMBERED)
		map_clear(&files->times);
	TRY_ALLOC(map_set_number(&files->times, key, until_ns));
	return NULL;
}
