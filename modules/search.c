#include "modules/search.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>

struct debug_file {
	struct image_part part;
	struct image *image; /* or NULL */
};

struct quest {
	const struct search_paths *search;
	const struct build_id *build_id;
	struct image *found;
};

/* Does nothing once a file has been found. */
PRINTF_LIKE(2, 3) static struct error *try_path(struct quest *quest, const char *format, ...)
{
	OWNED(image_release) struct image *image = NULL;
	OWNED(error_free) struct error *error = NULL;
	char path[PATH_MAX];
	va_list arguments;
	int length;

	if (quest->found)
		return NULL;
	va_start(arguments, format);
	length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length >= (int)sizeof(path))
		return NULL;
	error = image_open(path, &image);
	if (error)
		return error->code == ENOMEM ? TAKE(error) : NULL;
	if (build_id_equal(&image->build_id, quest->build_id))
		quest->found = TAKE(image);
	else
		notes_add(quest->search->notes,
			  "%s is another build than the one recorded, and is not used", path);
	return NULL;
}

struct error *search_module(const struct search_paths *search, const struct module *module,
			    struct image **image)
{
	struct quest quest = { .search = search, .build_id = &module->build_id };

	if (module->path[0] == '/') {
		if (search->symfs)
			TRY(try_path(&quest, "%s%s", search->symfs, module->path));
		TRY(try_path(&quest, "%s", module->path));
	}
	*image = quest.found;
	return NULL;
}

/* The layout is gdb's, from "Debugging Information in Separate Files" in its manual. */
static struct error *try_build_id(struct quest *quest, const char *root)
{
	char id[BUILD_ID_TEXT_SIZE];

	build_id_text(quest->build_id, id);
	return try_path(quest, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", root, id, id + 2);
}

static struct error *find_debug_file(const struct image *image, struct image **debug_file)
{
	struct quest quest = { .search = image->search, .build_id = &image->build_id };

	if (!image->search || image->build_id.is_hash)
		return NULL;
	if (image->search->symfs)
		TRY(try_build_id(&quest, image->search->symfs));
	TRY(try_build_id(&quest, ""));
	*debug_file = quest.found;
	return NULL;
}

static void free_debug_file(struct image_part *part)
{
	struct debug_file *file = container_of(part, struct debug_file, part);

	image_release(file->image);
	free(file);
}

struct error *search_debug_file(struct image *image, struct image **debug_file)
{
	if (!image->parts[IMAGE_DEBUG_FILE]) {
		struct debug_file *file = calloc(1, sizeof(*file));

		TRY_ALLOC(file);
		file->part.free = free_debug_file;
		image->parts[IMAGE_DEBUG_FILE] = &file->part;
		TRY(find_debug_file(image, &file->image));
	}
	*debug_file = container_of(image->parts[IMAGE_DEBUG_FILE], struct debug_file, part)->image;
	return NULL;
}
