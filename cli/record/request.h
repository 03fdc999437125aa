/* The options of `dwprof record`, and their parsers. */
#pragma once

#include "cli/cli.h"
#include "cli/remote/options.h"
#include "pipeline/live/rotation.h"
#include "sampler/options.h"

struct record_request {
	struct sampler_options sampler;
	const char *output_path;
	struct rotation_options rotation;
	struct remote_options remote;
	const char *activity; /* to launch: empty for the launcher's, or NULL */
	uint64_t duration_ns;
	uint32_t skip; /* frames, which the sampler's max_stack includes */
	bool is_per_thread;
	bool off_cpu;
	bool wakers;
	bool heap;
	bool no_debug_info;
	bool is_quiet;
	bool is_verbose;
	char **command; /* or NULL */
};

/* Exits on wrong usage. */
void record_request_parse(struct record_request *request, int argc, char **argv);
void record_request_deinit(struct record_request *request);

/* Children of that parser. The input of the first is @rotation, and of the others the request. */
extern const struct argp rotation_argp, timing_argp, waits_argp, heap_argp, perf_flags_argp;

/* Reads a size as perf writes them: 500K, 10M. */
bool rotation_parse_size(const char *text, uint64_t *bytes);
