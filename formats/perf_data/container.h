/* The three forms of a perf.data: a file, a pipe, and the folder of perf record --threads. */
#pragma once

#include "formats/perf_data/metadata.h"

/* All zeros allows a deinit. It must not move once it is open. */
struct perf_container {
	VECTOR(struct perf_source) sources; /* the file or pipe, then the folder's other files */
	struct perf_source first_mappings;  /* simpleperf's feature of them; or all zeros */
	struct perf_blocks blocks;
	VECTOR(int) own_fds;
	const char *flaw; /* what the header shows to be wrong, to follow a name; or NULL */
};

/*
 * Reads the header of @input into @metadata, with a file's events and features. @folder is the
 * path of the folder that @input is in, or NULL if that is not known.
 */
MUST_CHECK struct error *perf_container_open(struct perf_container *container, struct input *input,
					     const char *folder, struct perf_metadata *metadata);
void perf_container_deinit(struct perf_container *container);
