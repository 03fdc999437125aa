#include "runtimes/runtime.h"

#include <errno.h>

#include "runtimes/luajit/luajit.h"

static const struct runtime *const runtimes[] = { &luajit_runtime };

static void free_blank(struct image_part *part)
{
	free(part);
}

static struct error *recognise(const struct image *image, struct notes *notes,
			       struct interpreter **found)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes) && !*found; i++) {
		OWNED(error_free) struct error *error = runtimes[i]->recognise(image, found);

		if (error && error->code != ENOTSUP)
			return TAKE(error);
		if (error)
			notes_add(notes, "%s functions are not shown: %s", runtimes[i]->language,
				  error->message);
	}
	if (!*found) {
		*found = calloc(1, sizeof(**found));
		TRY_ALLOC(*found);
		(*found)->part.free = free_blank;
	}
	return NULL;
}

struct error *runtime_find_interpreter(struct image *image, struct notes *notes,
				       const struct interpreter **interpreter)
{
	struct interpreter *found = (struct interpreter *)image->parts[IMAGE_INTERPRETER];

	if (!found) {
		TRY(recognise(image, notes, &found));
		image->parts[IMAGE_INTERPRETER] = &found->part;
	}
	*interpreter = found->runtime ? found : NULL;
	return NULL;
}
