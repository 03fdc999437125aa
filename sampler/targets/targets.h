/* The processes and threads that a sampler's options select, at one moment. */
#pragma once

#include "core/map.h"
#include "sampler/targets/cgroup.h"

/* All zeros is an empty one. */
struct targets {
	id_list pids;
	struct map threads; /* the process of each, by its id; with -t, its siblings too */
};

/* Fails unless /proc and the clock are fit for use, and all that @options names exists. */
MUST_CHECK struct error *targets_check(const struct sampler_options *options);

/* @cgroup is the one that @options names, if it names one. */
MUST_CHECK struct error *targets_list(struct targets *targets,
				      const struct sampler_options *options,
				      const struct cgroup *cgroup);
void targets_deinit(struct targets *targets);

/* Whether @targets has every thread of @other. */
bool targets_include(const struct targets *targets, const struct targets *other);

/* Whether all that @options names by id has ended. The caller itself waits for a command. */
bool targets_have_ended(const struct sampler_options *options);

/* The inode of dwprof's PID namespace, and whether that is the machine's own. */
uint32_t targets_pid_namespace(void);
bool targets_see_whole_machine(void);
