/*
 * The lookout finds interpreters in the files that have just been opened, and at once tells the
 * sampler of each process that has one, or has generated code. It runs on the thread that opens
 * files.
 */
#pragma once

#include "pipeline/track/hosts.h"
#include "sampler/sampler.h"

struct lookout {
	const struct sampler *sampler;
	struct notes *notes;
	bool wants_interpreters; /* otherwise they matter only for unwinding */
	struct hosts hosts;
	bool has_noted_refusal;
};

/* Gives each mapping in @batch its interpreter. */
MUST_CHECK struct error *lookout_scan(struct lookout *lookout, struct batch *batch);
void lookout_deinit(struct lookout *lookout);
