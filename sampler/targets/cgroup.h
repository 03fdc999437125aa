/* Cgroups: the one that is a target, and the paths of those that samples come from. */
#pragma once

#include "sampler/options.h"

struct cgroup {
	char *folder;
	int fd;
	bool is_unified; /* it is of version 2, which BPF can test for */
};

#define CGROUP_INIT ((struct cgroup){ .fd = -1 })

/* @name is a cgroup's path as /proc/PID/cgroup shows it, or its folder. */
MUST_CHECK struct error *cgroup_open(struct cgroup *cgroup, const char *name);
void cgroup_deinit(struct cgroup *cgroup);

/* Adds the processes in it and below it. */
MUST_CHECK struct error *cgroup_list_processes(const struct cgroup *cgroup, id_list *pids);

/* The callers of these free the result, which may be NULL. */

/* Where a @controller's hierarchy of version 1 is mounted; or for NULL, the unified one. */
char *cgroup_find_mount(const char *controller);

/* The path of a thread's cgroup: in the unified hierarchy, or without one in perf_event's. */
char *cgroup_path_of_thread(uint32_t tid);

/* The path of the cgroup with @id, which @tid is likely to be in. @mount may be NULL. */
char *cgroup_path_of_id(const char *mount, uint64_t id, uint32_t tid);
