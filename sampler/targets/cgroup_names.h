/* Gives samples the paths of their cgroups, reading few files to do so. */
#pragma once

#include "core/batch.h"
#include "core/catalog.h"
#include "core/map.h"

struct cgroup_names {
	char *mount;	       /* of the unified hierarchy, or NULL */
	struct catalog paths;  /* interns them */
	struct map by_id;      /* a path for each id */
	struct map by_process; /* a path for each process... */
	struct map checked_ns; /* ...and when it was read */
};

void cgroup_names_init(struct cgroup_names *names);
void cgroup_names_deinit(struct cgroup_names *names);

/* The path of the cgroup that the kernel said @tid was in, or NULL. Valid until the next call. */
const char *cgroup_names_find(struct cgroup_names *names, uint64_t id, uint32_t tid);

/* Names the cgroup of each sample in a sorted @batch that has none, by asking /proc. */
MUST_CHECK struct error *cgroup_names_fill(struct cgroup_names *names, struct batch *batch);
