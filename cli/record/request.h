/* The options of `dwprof record`, as parsed. */
#pragma once

#include "cli/record/rotation_flags.h"
#include "cli/remote/options.h"
#include "sampler/options.h"

struct record_request {
	struct sampler_options sampler;
	const char *output_path;
	struct rotation_options rotation;
	struct remote_options remote;
	uint64_t duration_ns;
	uint32_t skip; /* frames, which the sampler's max_stack includes */
	bool is_per_thread;
	bool off_cpu;
	bool wakers;
	bool no_debug_info;
	bool is_quiet;
	bool is_verbose;
	char **command; /* or NULL */
};
