#include "sampler/backend.h"

#include <errno.h>

#include "sampler/bpf/kernel_types.h"
#include "sampler/perf/side_band.h"
#include "sampler/targets/targets.h"

/* What the perf backend asks for first: for each CPU, and in all. */
#define PERF_RING_BYTES (16 * MIB)
#define PERF_BURST_RING_BYTES (128 * MIB)
#define PERF_RINGS_BYTES (512 * MIB)

/* A few samples of the largest size, so that the room is there for when the reader is late. */
#define PERF_WAKEUP_BYTES (256 * KIB)

/* About two fifths of what a CPU copies. */
#define COPY_BUDGET_BYTES_PER_US 2500

/* Counters interrupt by NMI. If those are slow, the kernel lowers the rate limit for everyone. */
#define COUNTER_COPY_BUDGET_BYTES (512 * KIB)

/*
 * How many bytes of stack a sample may copy before deep stacks are thinned; 0 means no limit, as
 * for software events. A bound that the user has given is always within the budget.
 */
static uint32_t copy_budget(const struct resolved_trigger *resolved,
			    const struct sampler_options *options)
{
	uint64_t budget = COUNTER_COPY_BUDGET_BYTES;

	if (resolved->trigger.kind == TRIGGER_CLOCK)
		budget = MIN(resolved_trigger_period(resolved), NS_PER_S) / NS_PER_US *
			 COPY_BUDGET_BYTES_PER_US;
	else if (resolved->attr.type == PERF_TYPE_SOFTWARE ||
		 resolved->attr.type == PERF_TYPE_BREAKPOINT)
		return 0;
	return MAX(budget, options->open_stack_bytes + 1);
}

static struct error *add_bpf_group(struct backend *backend, const struct resolved_trigger *resolved,
				   const struct sampler_options *options)
{
	struct perf_group group = { resolved->attr, .trigger = resolved->trigger.id };
	struct perf_event_attr *attr = &group.attr;
	struct sampler_clock clock = { 0 };

	if (resolved->trigger.kind == TRIGGER_CLOCK) {
		clock = (struct sampler_clock){ resolved_trigger_period(resolved),
						attr->exclude_user, attr->exclude_kernel };
		attr->exclude_user = attr->exclude_kernel = false;
	}
	clock.budget_bytes = copy_budget(resolved, options);
	/* Otherwise the kernel refuses a program that asks for a precise event's stack. */
	if (attr->precise_ip)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	TRY(bpf_sampler_load(backend->bpf, group.trigger, &clock, &group.program_fd));
	TRY_ALLOC(vector_push(&backend->triggers, group));
	return NULL;
}

static struct error *start_bpf(struct backend *backend, const struct bpf_sampler_setup *setup,
			       const struct trigger_set *set)
{
	TRY(bpf_sampler_new(setup, &backend->bpf));
	TRY(bpf_probes_load(&backend->probes, backend->bpf, setup, set));
	TRY(bpf_waits_new(backend->bpf, setup, set, &backend->waits));
	vector_for_each(resolved, &set->triggers) {
		if (!resolved->probe && resolved->trigger.kind != TRIGGER_WAITS &&
		    resolved->trigger.kind != TRIGGER_WAKERS &&
		    resolved->trigger.kind != TRIGGER_LIVE_BLOCKS)
			TRY(add_bpf_group(backend, resolved, setup->options));
	}
	return NULL;
}

static struct error *open_perf_rings(struct backend *backend, const id_list *online, size_t size)
{
	perf_rings_close(&backend->side_rings);
	perf_rings_close(&backend->perf.rings);
	TRY(perf_rings_open(&backend->perf.rings, online, size, MIN(size / 4, PERF_WAKEUP_BYTES)));
	return side_band_open_rings(&backend->side_rings, online, size / 8);
}

/*
 * A user may lock kernel.perf_event_mlock_kb for each CPU, shared by all their processes, and then
 * RLIMIT_MEMLOCK. What is left of that can only be found by trying.
 */
static struct error *open_largest_perf_rings(struct backend *backend, const id_list *online,
					     size_t size)
{
	while (size * online->count > PERF_RINGS_BYTES && size > PERF_SAMPLER_MIN_RING_BYTES)
		size /= 2;
	for (;; size /= 2) {
		struct error *error = open_perf_rings(backend, online, size);

		if (!error || error->code != ENOBUFS || size == PERF_SAMPLER_MIN_RING_BYTES)
			return error;
		error_free(error);
	}
}

static struct error *check_perf_can_record(const struct backend *backend,
					   const struct sampler_options *options,
					   const struct trigger_set *set)
{
	const struct resolved_trigger *waits = trigger_set_find(set, TRIGGER_WAITS);
	const char *what = NULL;

	if (trigger_set_find(set, TRIGGER_ALLOCATIONS))
		what = "--heap";
	else if (trigger_set_find(set, TRIGGER_CALLS))
		what = "timing calls";
	else if (trigger_set_find(set, TRIGGER_WAKERS))
		what = "--wakers";
	else if (waits && waits->wait_interval_ns > 1)
		what = "a period for off-CPU time";
	else if (waits && options->cpus.count)
		what = "off-CPU time with -C";
	if (!what)
		return NULL;
	if (backend->fallback)
		return error_new(backend->fallback->code, "%s needs BPF, but %s", what,
				 backend->fallback->message);
	return error_new(EOPNOTSUPP, "%s needs BPF: drop --backend perf", what);
}

static struct error *add_perf_groups(struct backend *backend,
				     const struct resolved_trigger *resolved)
{
	struct perf_group group = { resolved->attr, .program_fd = -1,
				    .trigger = resolved->trigger.id };
	const struct probe *probe = resolved->probe;

	group.attr.read_format = PERF_GROUP_READ_LOST;
	group.attr.context_switch = resolved->trigger.kind == TRIGGER_WAITS;
	if (probe)
		group.attr.sample_type |= PERF_SAMPLE_RAW;
	TRY(perf_sampler_add(&backend->perf, &group.attr));
	group.is_uninheritable = probe && probe->kind != PROBE_TRACEPOINT;
	for (size_t i = 0; i < (probe ? probe->places.count : 1); i++) {
		if (probe)
			probe_place_describe(&probe->places.items[i], &group.attr);
		TRY_ALLOC(vector_push(&backend->triggers, group));
	}
	return NULL;
}

static struct error *start_perf(struct backend *backend, const struct sampler_options *options,
				const struct trigger_set *set, const id_list *online)
{
	TRY(check_perf_can_record(backend, options, set));
	TRY(perf_sampler_init(&backend->perf, options));
	vector_for_each(resolved, &set->triggers)
		TRY(add_perf_groups(backend, resolved));
	if (options->ring_bytes)
		return open_perf_rings(backend, online, options->ring_bytes);
	return open_largest_perf_rings(backend, online,
				       sampler_options_bursts(options) ? PERF_BURST_RING_BYTES
								       : PERF_RING_BYTES);
}

static void explain_probes(const struct sampler_options *options, const struct trigger_set *set)
{
	bool is_on_cpus =
		options->cgroup || (options->all_processes && targets_see_whole_machine());

	vector_for_each(probe, &set->probes) {
		if (probe->kind != PROBE_TRACEPOINT && !is_on_cpus && options->inherit &&
		    !options->tids.count)
			notes_add(options->notes,
				  "without BPF, '%s' misses threads and children that start later",
				  probe->name);
		if (probe->kernel_format)
			notes_add(options->notes, "without BPF, '%s' has no arguments",
				  probe->name);
	}
}

void backend_explain(const struct backend *backend, const struct sampler_options *options,
		     const struct trigger_set *set)
{
	const struct error *why = backend->fallback;

	if (!backend->bpf)
		explain_probes(options, set);
	if (why)
		notes_add(options->notes,
			  "%.*s, so the perf backend records: %s%s (see `dwprof check`)",
			  (int)strcspn(why->message, "\n"), why->message,
			  options->stack_bytes ? "stacks end after 64 KiB"
					       : "stacks end at kernel.perf_event_max_stack",
			  set->is_denied_kernel ? ", and time in the kernel is not seen" : "");
	else if (!backend->bpf && options->stack_bytes > 64 * KIB &&
		 options->stack_bytes == options->open_stack_bytes)
		notes_add(options->notes, "the perf backend copies at most 64 KiB of a stack");
	if (!backend->bpf && trigger_set_find(set, TRIGGER_WAITS) && !options->command_pid)
		notes_add(options->notes,
			  "the perf backend misses the waits that began before the recording");
	if (backend->waits && !kernel_types_exist() && !options->command_pid)
		notes_add(options->notes, "this kernel has no BTF, so threads that wait throughout "
					  "the recording are missed");
}

struct error *backend_init(struct backend *backend, const struct bpf_sampler_setup *setup,
			   const struct trigger_set *set, const id_list *online)
{
	const struct sampler_options *options = setup->options;
	OWNED(error_free) struct error *no_bpf = NULL;

	if (options->backend == BACKEND_PERF)
		return start_perf(backend, options, set, online);
	no_bpf = start_bpf(backend, setup, set);
	if (!no_bpf)
		return side_band_open_rings(&backend->side_rings, online, SIZE_MAX);
	if (options->backend == BACKEND_BPF)
		return TAKE(no_bpf);
	backend_deinit(backend);
	backend->fallback = TAKE(no_bpf);
	return start_perf(backend, options, set, online);
}

void backend_deinit(struct backend *backend)
{
	bpf_probes_close(&backend->probes);
	backend_close(backend);
	vector_deinit(&backend->triggers);
	perf_rings_close(&backend->side_rings);
	perf_sampler_deinit(&backend->perf);
	bpf_waits_free_cleanup(&backend->waits);
	bpf_sampler_free_cleanup(&backend->bpf);
	error_free(backend->fallback);
	*backend = (struct backend){ 0 };
}

/* With BPF, a trigger's own records report only throttling and losses, in the side rings. */
struct error *backend_open(struct backend *backend, struct perf_scope scope, size_t index)
{
	const perf_rings *rings = backend->bpf ? &backend->side_rings : &backend->perf.rings;

	vector_for_each(group, &backend->triggers) {
		size_t count = group->events.count;

		if (group->is_on_cpus == perf_scope_is_thread(scope))
			continue;
		TRY(perf_group_open(group, scope, &rings->items[index]));
		if (!backend->bpf && group->events.count > count)
			TRY(perf_sampler_identify(&backend->perf, group->events.items[count].fd,
						  group->trigger));
	}
	return NULL;
}

struct error *backend_switch(struct backend *backend, const struct resolved_trigger *resolved,
			     bool is_on)
{
	if (backend->bpf && resolved->probe)
		return bpf_probes_switch(&backend->probes, resolved, is_on);
	vector_for_each(group, &backend->triggers) {
		if (group->trigger == resolved->trigger.id)
			TRY(perf_group_switch(group, is_on));
	}
	return NULL;
}

void backend_stop(struct backend *backend)
{
	backend->perf.total_lost = 0;
	vector_for_each(group, &backend->triggers) {
		if (!backend->bpf)
			backend->perf.total_lost += perf_group_read(group).lost;
	}
	bpf_probes_stop(&backend->probes);
}

void backend_close(struct backend *backend)
{
	vector_for_each(group, &backend->triggers)
		perf_group_close(group);
}

struct error *backend_drain(struct backend *backend, struct drain_round *round)
{
	TRY(bpf_probes_drain(&backend->probes, round));
	if (!backend->bpf)
		return perf_sampler_drain(&backend->perf, round);
	TRY(bpf_sampler_drain(backend->bpf, round));
	return backend->waits ? bpf_waits_drain(backend->waits, round) : NULL;
}
