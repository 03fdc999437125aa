/* Finds the files that the targets mean by a path, or by a short name such as "libc". */
#pragma once

#include "sampler/probes/probe.h"

typedef VECTOR(struct image *) image_list;

/*
 * Adds at least one file, or fails. Targets in different containers each have their own. An empty
 * @name stands for the targets' programs.
 */
MUST_CHECK struct error *probe_files_find(const char *name, const struct probe_targets *targets,
					  image_list *images);

/*
 * Adds each file that running targets map, or that a command would start with, unless @images has
 * it. One that cannot be read or probed is passed over.
 */
MUST_CHECK struct error *probe_files_list(const struct probe_targets *targets, image_list *images);

/* Holds @image. */
MUST_CHECK struct error *image_list_add(image_list *images, struct image *image);
void image_list_deinit(image_list *images);
