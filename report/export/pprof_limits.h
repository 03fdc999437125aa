/* Keeps a pprof profile within the limits past which a collector would refuse it. */
#pragma once

#include "report/view.h"

/* 0 is no limit. */
struct pprof_limits {
	uint32_t samples; /* Sample messages: one for each distinct stack of each thread */
	uint32_t bytes;	  /* before compression */
};

/* Pyroscope's defaults: max_profile_stacktrace_samples and max_profile_size_bytes. */
#define PPROF_LIMITS_DEFAULT ((struct pprof_limits){ 16000, 4 * MIB })

/* As pprof_write(), but thins a profile that is too large: see report/thin.h. */
MUST_CHECK struct error *pprof_write_within(const struct view *view, struct pprof_limits limits,
					    struct output *output);
