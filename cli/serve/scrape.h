/* One profile for `serve`: a recording of its own, exported as pprof. Several can run at once. */
#pragma once

#include "core/stream.h"
#include "report/export/pprof_limits.h"
#include "sampler/options.h"

/* Samples for @duration_ns, or until @stop_fd is readable or the targets end. */
MUST_CHECK struct error *scrape_run(const struct sampler_options *options, uint64_t duration_ns,
				    int stop_fd, struct pprof_limits limits, struct output *output);
