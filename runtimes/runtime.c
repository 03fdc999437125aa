#include "runtimes/runtime.h"

#include <errno.h>

#include "core/lock.h"

/* Where two claim the same generated code, the earlier is asked first. */
extern const struct runtime luajit_runtime, art_runtime, go_runtime, hotspot_runtime, v8_runtime,
	python_runtime, ruby_runtime, php_runtime;
static const struct runtime *const runtimes[] = { &luajit_runtime,  &art_runtime, &go_runtime,
						  &hotspot_runtime, &v8_runtime,  &python_runtime,
						  &ruby_runtime,    &php_runtime };
_Static_assert(ARRAY_SIZE(runtimes) <= MAX_EXTENSIONS, "each runtime has an extension");

const struct runtime *runtime_at(size_t index)
{
	return index < ARRAY_SIZE(runtimes) ? runtimes[index] : NULL;
}

bool runtime_owns_file(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		if (runtimes[i]->is_own_file && runtimes[i]->is_own_file(path))
			return true;
	}
	return false;
}

struct unwind_extensions runtime_extensions(void)
{
	struct unwind_extensions extensions = { ARRAY_SIZE(runtimes) };

	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		extensions.items[i] = runtimes[i]->unwinding;
	return extensions;
}

static void free_builds(void *first)
{
	for (struct runtime_build *build = *(struct runtime_build **)first, *next; build;
	     build = next) {
		next = build->next;
		build->runtime->free_build(build);
	}
}

static struct error *recognise(const struct image *image, uint32_t hidden, struct notes *notes,
			       struct runtime_build **link)
{
	OWNED(elf_end) Elf *elf = image_begin_elf(image);

	for (size_t i = 0; elf && i < ARRAY_SIZE(runtimes); i++) {
		OWNED(error_free)
		struct error *error =
			runtimes[i]->recognise ? runtimes[i]->recognise(image, elf, link) : NULL;

		if (error && error->code != ENOTSUP)
			return TAKE(error);
		if (error && !(hidden & BIT(runtimes[i]->language)))
			notes_add(notes, "%s functions are not shown: %s",
				  language_find(runtimes[i]->language)->name, error->message);
		if (*link) {
			(*link)->runtime = runtimes[i];
			link = &(*link)->next;
		}
	}
	return NULL;
}

struct error *runtime_find_builds(struct image *image, uint32_t hidden, struct notes *notes,
				  const struct runtime_build **first)
{
	static const struct image_part_type type = { IMAGE_RUNTIMES, sizeof(struct runtime_build *),
						     .deinit = free_builds };
	struct runtime_build **builds;
	bool is_new;

	LOCK_SCOPE(&image->runtimes_lock);
	is_new = !image->parts[IMAGE_RUNTIMES].data;
	TRY_ALLOC(builds = image_part(image, &type));
	if (is_new)
		TRY(recognise(image, hidden, notes, builds));
	*first = *builds;
	return NULL;
}

bool runtime_build_locate(const struct runtime_build *build, const struct mapping_event *mapping,
			  uint64_t *code_address)
{
	uint64_t offset = build->file_offset - mapping->file_offset;

	*code_address = mapping->start + offset;
	return offset < mapping->end - mapping->start;
}
