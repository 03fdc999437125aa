/* What to sample, and how. */
#pragma once

#include "core/error.h"
#include "core/vector.h"

#define SAMPLER_DEFAULT_HZ 999
#define SAMPLER_DEFAULT_STACK_BYTES (256 * KIB)
#define SAMPLER_MAX_STACK_BYTES (4 * MIB)

typedef VECTOR(uint32_t) id_list;

struct sampler_options {
	/* One of these names the targets. */
	id_list pids;	      /* running processes */
	uint32_t command_pid; /* a child that is waiting to exec, and is sampled from then on */
	bool inherit;	      /* follow descendants, and the threads that start later */

	uint64_t frequency_hz;
	uint32_t stack_bytes; /* the most to copy; 0 walks frame pointers instead */
	uint32_t max_stack;

	const char *command_line; /* for the header */
	struct notes *notes;
};
