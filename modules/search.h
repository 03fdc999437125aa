/*
 * Looks for a module's file and for its debug files. Another build is never used.
 *
 * docs/names.md lists the places. Like the parts of an image, this belongs to one thread.
 */
#pragma once

#include "core/stack.h"
#include "modules/image.h"

/* What one search saves for the next. Returns NULL without memory. */
struct search_cache *search_cache_new(void);
void search_cache_free(struct search_cache *cache);

/* Gives a new image, or NULL. */
MUST_CHECK struct error *search_module(const struct search_paths *search,
				       const struct module *module, struct image **image);

/*
 * Gives a file of the same build that has what was stripped from @image, which owns it; or NULL.
 * It is looked for once.
 */
MUST_CHECK struct error *search_debug_file(struct image *image, struct image **debug_file);

/* Gives a new image of the debug file of a module whose own file is gone, or NULL. */
MUST_CHECK struct error *search_debug_file_alone(const struct search_paths *search,
						 const struct module *module, struct image **image);

/* A file that the DWARF in another refers to. */
struct linked_file {
	const char *folder; /* that a relative @path counts from, or NULL */
	const char *path;
	const struct build_id *build_id; /* NULL if it has none, and then this must tell: */
	struct error *(*check)(const struct image *candidate, void *context, bool *is_right);
	void *context;
};

/* Gives a new image, or NULL. @holder is @image or its debug file, whichever has the DWARF. */
MUST_CHECK struct error *search_linked_file(const struct image *image, const struct image *holder,
					    const struct linked_file *link, struct image **found);
