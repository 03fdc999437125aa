/*
 * Describes the runtimes of processes in another tool's BPF map, so that its snapshots bring their
 * calls. It is the last stage, and so sees each process as the tracker has just left it.
 */
#pragma once

#include "pipeline/track/tracker.h"
#include "sampler/bpf/walked_map.h"

struct describer {
	struct stage stage;
	struct tracker *tracker; /* NULL until there is a map */
	struct walked_map map;
	bool has_noted_full_map;
};

/* It only passes events on to @next, until it has a map. */
void describer_init(struct describer *describer, struct stage *next);
void describer_deinit(struct describer *describer);

/*
 * Takes a duplicate of @map_fd, and describes the processes that @tracker follows or was told of.
 */
MUST_CHECK struct error *describer_start(struct describer *describer, struct tracker *tracker,
					 int map_fd, uint32_t pid_namespace);

/* For a process whose mappings have been told, or forgotten. */
MUST_CHECK struct error *describer_update(struct describer *describer, uint32_t pid);
