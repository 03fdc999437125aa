/*
 * A backend is the way in which a trigger's samples get out of the kernel: through a BPF program,
 * or in perf's own records. It also owns the rings of the side band, which brings the mappings.
 */
#pragma once

#include "sampler/bpf/bpf_sampler.h"
#include "sampler/bpf/bpf_waits.h"
#include "sampler/perf/perf_group.h"
#include "sampler/perf/perf_sampler.h"
#include "sampler/probes/bpf_probes.h"
#include "sampler/triggers/trigger_set.h"

struct backend {
	struct bpf_sampler *bpf; /* if NULL, @perf is in use */
	struct bpf_waits *waits; /* or NULL */
	struct bpf_probes probes;
	struct perf_sampler perf;
	perf_rings side_rings;		    /* one for each online CPU */
	VECTOR(struct perf_group) triggers; /* their events, yet to be opened */
	struct error *fallback;		    /* why BPF is not in use, if that was not asked for */
};

/* Chooses one as the options say. @backend starts as zeros, and always needs its deinit. */
MUST_CHECK struct error *backend_init(struct backend *backend,
				      const struct bpf_sampler_setup *setup,
				      const struct trigger_set *set, const id_list *online);
void backend_deinit(struct backend *backend);

/* Tells the user what this backend cannot record, unless they have chosen those limits. */
void backend_explain(const struct backend *backend, const struct sampler_options *options,
		     const struct trigger_set *set);

/* Opens the triggers that suit @scope, on the CPU of the side ring with @index. */
MUST_CHECK struct error *backend_open(struct backend *backend, struct perf_scope scope,
				      size_t index);

/* Enables a disabled trigger, or the reverse. With BPF, waits need bpf_waits_switch() instead. */
MUST_CHECK struct error *backend_switch(struct backend *backend,
					const struct resolved_trigger *resolved, bool is_on);

/* Call it once every trigger is off for good. The next drain then counts every loss. */
void backend_stop(struct backend *backend);

/* Closes all that backend_open() has opened. */
void backend_close(struct backend *backend);

/* Takes the samples, and leaves the side rings to the side band. */
MUST_CHECK struct error *backend_drain(struct backend *backend, struct drain_round *round);
