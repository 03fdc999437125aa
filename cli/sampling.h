/* The options of every command that samples: its targets, its events and its method. */
#pragma once

#include "cli/cli.h"
#include "cli/record/child.h"
#include "sampler/options.h"

/* A child for a command's parser. Its input is a struct sampler_options, which it initialises. */
extern const struct argp sampling_argp;
void sampling_deinit(struct sampler_options *sampler);

/* Finds the processes that were given by name, and then prepares @command unless that is NULL. */
MUST_CHECK struct error *sampling_prepare(struct sampler_options *sampler, struct child *child,
					  char **command, enum child_streams streams);
