/*
 * The sampler is the live source of events: it asks the kernel for samples of the targets, and for
 * their mappings, forks, execs and exits. It never stops a target.
 *
 * sampler_start() goes from the options (options.h) to open perf events in three steps:
 *
 *   1. The plans that were parsed from the names of events are tried on this kernel, and become a
 *      trigger set (triggers/). Tracepoints and probes are looked up in probes/, and allocators
 *      in heap/.
 *   2. A backend is chosen (backend.h). With BPF, our programs copy each sample into ring buffers
 *      (bpf/). Without it, perf's own records carry the samples (perf/).
 *   3. The attachment (attachment.h) opens each trigger on whole CPUs, or on the threads of the
 *      targets (targets/). It also opens the side band, which only reports mappings and threads.
 *
 * The caller then polls sampler_fd() and calls sampler_drain(). That empties every ring into a
 * batch (drain_round.h), sorts it by time, drops the events of bystanders (processes that are not
 * targets), and joins the two ends of each wait into one sample (wait_joiner.h). The later
 * processes of an Android app are attached to at that time too (app_follower.h).
 *
 * watch.h is the side band alone, for the library. ptrace/ is a separate source, which does stop
 * each thread to take one sample of it.
 *
 * Start reading at sampler_start() and sampler_drain() in sampler.c.
 */
#pragma once

#include "bpf/walker.h"
#include "core/batch.h"
#include "sampler/options.h"

struct sampler;

/* Starts sampling. @options must outlive the sampler. */
MUST_CHECK struct error *sampler_start(const struct sampler_options *options,
				       struct sampler **sampler);
void sampler_free(struct sampler *sampler);
DEFINE_OWNED(struct sampler, sampler_free)

/* A descriptor that polls as readable when something should not wait for the next drain. */
int sampler_fd(const struct sampler *sampler);

/*
 * Fills the empty @batch, in order, with what has happened since the last call, up to the present,
 * which it gives as @now_ns. The first batch begins with the header and the targets' state.
 */
MUST_CHECK struct error *sampler_drain(struct sampler *sampler, struct batch *batch,
				       uint64_t *now_ns);

/*
 * A sweep copies the stacks of all the threads that wait, which may not fit in memory at once. So
 * the caller sets its pace: each sampler_sweep() leaves a few MiB of them for the next drain.
 */
bool sampler_is_sweeping(const struct sampler *sampler);
MUST_CHECK struct error *sampler_sweep(struct sampler *sampler);

/*
 * Has a runtime's walker add to the samples of process @pid. If that walker has not been loaded, it
 * soon will be. Gives the reason if this cannot be done, or else NULL. This and the next may be
 * called from another thread than the one that drains, but always from the same one.
 */
const char *sampler_walk(const struct sampler *sampler, uint32_t pid,
			 const struct walker_description *description);

/*
 * Takes each event in order. A fork passes the walkers on, and an exec ends them. After a mapping
 * of generated code, samples bring excerpts of it, if the backend can.
 */
void sampler_follow(const struct sampler *sampler, const struct event *event);

/* Whether the options name an app, and no process of it has been seen yet. */
bool sampler_is_waiting(const struct sampler *sampler);

/* Whether nothing is left to sample, or -D or --control has ended the recording. */
bool sampler_is_done(const struct sampler *sampler);

/* After this and the rest of a sweep, one more drain gives all that is left. */
MUST_CHECK struct error *sampler_stop(struct sampler *sampler);

/* The kernel side's own count of samples, the lost ones too. Fails if the backend keeps none. */
bool sampler_count_taken(const struct sampler *sampler, uint64_t *count);

const struct sampler_options *sampler_options_of(const struct sampler *sampler);
