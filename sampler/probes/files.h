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
void image_list_deinit(image_list *images);
