/* Looks on this machine for a module's file and its debug file. Another build is never used. */
#pragma once

#include "core/stack.h"
#include "modules/image.h"

/* Gives a new image, or NULL. */
MUST_CHECK struct error *search_module(const struct search_paths *search,
				       const struct module *module, struct image **image);

/* Gives the separate debug file of @image, which owns it; or NULL. It is looked for once. */
MUST_CHECK struct error *search_debug_file(struct image *image, struct image **debug_file);
