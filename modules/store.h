/*
 * The store opens each image once, however many processes map it, and finds a module's image.
 *
 * One thread may open mapped files while another finds modules. An image that nobody holds is kept
 * for a while, since the next process is likely to want it. The store must outlive its images.
 */
#pragma once

#include "core/event.h"
#include "modules/image.h"

struct store;

/* Copies @search but not its strings. Returns NULL without memory. */
struct store *store_new(const struct search_paths *search);
void store_free(struct store *store);
DEFINE_OWNED(struct store, store_free)

/* Gives a reference to the image of an EVENT_MAPPING that has just come from the kernel. */
MUST_CHECK struct error *store_open_mapped(struct store *store, const struct event *event,
					   struct image **image);

/*
 * For such an event whose file is not ELF. If what is mapped is a library inside an archive, this
 * makes the event that library's, with a reference to its image. If not, the code is ENOEXEC.
 */
MUST_CHECK struct error *store_open_member(struct store *store, struct event *event);

/* Makes a copy of @bytes the image of @module, which has no file. */
MUST_CHECK struct error *store_add(struct store *store, const struct module *module,
				   const void *bytes, size_t size);

/*
 * Gives a reference to the image of @module, or NULL if no available file is that build. A module
 * whose build is not known has none.
 */
MUST_CHECK struct error *store_find(struct store *store, const struct module *module,
				    struct image **image);

/* The same, or else its debug file alone, which has no code. */
MUST_CHECK struct error *store_find_for_names(struct store *store, const struct module *module,
					      struct image **image);

/* As store_find(), but the store holds the image from now on, so that the caller need not. */
MUST_CHECK struct error *store_find_and_keep(struct store *store, const struct module *module,
					     struct image **image);

/* True only at the first call, so that a lack of descriptors is reported once. */
bool store_first_shortage(struct store *store);

/* Whether many of the images that store_find_and_keep() has kept are no longer mapped. */
bool store_keeps_too_many(const struct store *store);

/* Releases all the images that store_find_and_keep() has kept. */
void store_release_kept(struct store *store);

/* Closes the idle images that are too many. Otherwise that waits until another is opened. */
void store_close_idle(struct store *store);

/*
 * Frees every image's rules and debug information; nothing may point to either. Forgets which
 * modules are missing.
 */
void store_free_caches(struct store *store);
