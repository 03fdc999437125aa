/* The options of every command that samples: its targets, its events and its method. */
#pragma once

#include "cli/cli.h"
#include "sampler/options.h"

/* A child for a command's parser. Its input is a struct sampler_options, which it initialises. */
extern const struct argp sampling_argp;
void sampling_deinit(struct sampler_options *sampler);

/* Adds the ids of the processes that were given by name. It comes before a command is forked. */
MUST_CHECK struct error *sampling_find_processes(struct sampler_options *sampler);

/* Each thread takes descriptors on each CPU. A command that was forked before keeps its limit. */
void sampling_allow_many_files(void);
