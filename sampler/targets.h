/* The processes and threads that a sampler's options come to, at one moment. */
#pragma once

#include "core/map.h"
#include "sampler/options.h"

/* All zeros is an empty one. */
struct targets {
	id_list pids;
	struct map threads; /* the process of each, by its id */
};

/* Fails unless every process that @options names exists. */
MUST_CHECK struct error *targets_check(const struct sampler_options *options);

MUST_CHECK struct error *targets_list(struct targets *targets,
				      const struct sampler_options *options);
void targets_deinit(struct targets *targets);

/* Whether @targets has every thread of @other. */
bool targets_include(const struct targets *targets, const struct targets *other);

/* Whether the processes that @options names have all ended. The command is its parent's to await.
 */
bool targets_have_ended(const struct sampler_options *options);
