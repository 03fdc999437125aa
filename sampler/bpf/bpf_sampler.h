/* The BPF backend: loads the embedded programs, and drains their ring buffers. */
#pragma once

#include "bpf/sampler.h"
#include "bpf/walker.h"
#include "sampler/bpf/bpf_objects.h"
#include "sampler/drain_round.h"
#include "sampler/options.h"
#include "sampler/targets/cgroup.h"
#include "sampler/targets/cgroup_names.h"

struct bpf_sampler;

/* What the programs have to be made for. All of it must outlive the sampler. */
struct bpf_sampler_setup {
	const struct sampler_options *options;
	uint32_t cpu_limit; /* above the number of every CPU that is sampled */
	enum sampler_filter filter;
	const struct cgroup *cgroup; /* the one that the options name, if any */
	struct cgroup_names *cgroup_names;
};

/* Makes the maps and the rings. From now on, forks and exits keep the filter up to date. */
MUST_CHECK struct error *bpf_sampler_new(const struct bpf_sampler_setup *setup,
					 struct bpf_sampler **sampler);
void bpf_sampler_free(struct bpf_sampler *sampler);
DEFINE_OWNED(struct bpf_sampler, bpf_sampler_free)

/* Loads a copy of the program for perf events, for @trigger. The sampler owns *@fd. */
MUST_CHECK struct error *bpf_sampler_load(struct bpf_sampler *sampler, uint32_t trigger,
					  const struct sampler_clock *clock, int *fd);

/* As bpf_objects_open(), for an @image whose source includes bpf/common.bpf.h. */
MUST_CHECK struct error *bpf_sampler_open_object(struct bpf_sampler *sampler,
						 struct bpf_image image, uint32_t trigger,
						 struct bpf_object **object);

/* Lets a process or a thread through the filter, by its id; or no longer. */
MUST_CHECK struct error *bpf_sampler_admit(struct bpf_sampler *sampler, uint32_t id);
void bpf_sampler_dismiss(struct bpf_sampler *sampler, uint32_t id);
bool bpf_sampler_is_admitted(const struct bpf_sampler *sampler, uint32_t id);

/* As sampler_walk() and sampler_follow(). The first fails if there is no room. */
bool bpf_sampler_walk(struct bpf_sampler *sampler, uint32_t pid,
		      const struct walker_description *description);
void bpf_sampler_follow(struct bpf_sampler *sampler, const struct event *event);

/* Wakes an edge-triggered poller when a ring is filling up. */
int bpf_sampler_fd(const struct bpf_sampler *sampler);

/* Takes the samples up to the horizon, and the count of those lost. */
MUST_CHECK struct error *bpf_sampler_drain(struct bpf_sampler *sampler, struct drain_round *round);

/* Whether this user can load the sampling program into this kernel, and if not, why. */
MUST_CHECK struct error *bpf_sampler_check(void);

/* How many samples the programs had taken at the last drain, the lost ones too. */
uint64_t bpf_sampler_taken(const struct bpf_sampler *sampler);
