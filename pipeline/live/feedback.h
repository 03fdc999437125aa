/*
 * Tells the sampler which processes have a runtime or generated code, so that their samples bring
 * more. It runs on the thread that opens files, and so does not wait for the stages.
 */
#pragma once

#include "core/lock.h"
#include "core/stage.h"
#include "sampler/sampler.h"

/* The owner sets all but the last two. */
struct feedback {
	struct stage stage;
	pthread_mutex_t lock;
	const struct sampler *sampler;
	struct notes *notes;
	uint32_t hidden_languages; /* a mask of those whose calls are not wanted */
	bool has_noted_refusal;
	/* When a target last mapped a runtime that reads the process, or 0. */
	_Atomic uint64_t reader_mapped_ns;
};

/* Its take(). The main thread calls it too, for the mappings that it finds in /proc. */
MUST_CHECK struct error *feedback_take(struct stage *stage, struct event *event);

/*
 * Sets the walkers to start a sampler with: those of the runtimes in the programs that the command
 * names, or in the files of the processes that @options names. Where that cannot be told, as for a
 * script or a whole machine, it is all of them, since a walker that is added later misses some
 * samples. It also lists the processes in which it has found them.
 */
void feedback_choose_walkers(struct sampler_options *options);
