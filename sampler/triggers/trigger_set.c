#include "sampler/triggers/trigger_set.h"

#include <errno.h>
#include <inttypes.h>

#include "sampler/access.h"
#include "sampler/perf/perf_ring.h"
#include "sampler/targets/proc.h"
#include "sampler/triggers/triggers.h"

#define MAX_RATE_SYSCTL "/proc/sys/kernel/perf_event_max_sample_rate"

/* The kernel's own default, for a system that hides the sysctl. */
#define USUAL_MAX_HZ 100000

/* The kernel's timer fires no more often than this, yet samples would claim the shorter period. */
#define MIN_CLOCK_PERIOD_NS 10000

static uint64_t allowed_frequency(uint64_t wanted_hz, struct notes *notes)
{
	uint64_t most = proc_read_number(MAX_RATE_SYSCTL, USUAL_MAX_HZ);

	if (wanted_hz > most && wanted_hz != SAMPLER_MAX_HZ)
		notes_add(notes,
			  "sampling at %" PRIu64
			  " Hz, the most that kernel.perf_event_max_sample_rate allows",
			  most);
	return MIN(wanted_hz, most);
}

static void set_rate(struct perf_event_attr *attr, const struct sampler_options *options)
{
	if (!attr->sample_period && options->period) {
		attr->sample_period = options->period;
	} else if (!attr->sample_period) {
		attr->freq = true;
		attr->sample_freq =
			options->frequency_hz ? options->frequency_hz : SAMPLER_DEFAULT_HZ;
	}
}

static void slow_clock_down(struct perf_event_attr *attr, const char *name, struct notes *notes)
{
	if (attr->freq ? attr->sample_freq <= NS_PER_S / MIN_CLOCK_PERIOD_NS
		       : attr->sample_period >= MIN_CLOCK_PERIOD_NS)
		return;
	attr->freq = false;
	attr->sample_period = MIN_CLOCK_PERIOD_NS;
	notes_add(notes, "sampling '%s' every %d ns, the shortest period that its timer has", name,
		  MIN_CLOCK_PERIOD_NS);
}

static void set_levels(struct perf_event_attr *attr, unsigned levels)
{
	attr->exclude_user = levels && !(levels & LEVEL_USER);
	attr->exclude_kernel = levels && !(levels & LEVEL_KERNEL);
	attr->exclude_hv = levels && !(levels & LEVEL_HYPERVISOR);
}

/* Returns 0 or an errno. */
static int try_on(const struct perf_event_attr *attr, const id_list *cpus)
{
	vector_for_each(cpu, cpus) {
		OWNED(close) int fd = perf_open(attr, PERF_SCOPE_SELF, *cpu);

		if (fd < 0)
			return errno;
	}
	return 0;
}

/* Relaxes one setting that the user did not ask for, if that may cure the error @code. */
static bool relax(struct perf_event_attr *attr, const struct trigger_plan *plan, unsigned levels,
		  int code)
{
	if (code == EACCES && !levels && !attr->exclude_kernel)
		set_levels(attr, LEVEL_USER);
	else if (plan->wants_most_precision && attr->precise_ip)
		attr->precise_ip--;
	else if ((code == EINVAL || code == EOPNOTSUPP) && attr->exclude_guest)
		attr->exclude_guest = false; /* some counters cannot tell guests apart */
	else
		return false;
	return true;
}

/* These happen only inside the kernel, so confined to user code they would never fire. */
static bool needs_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

static struct error *refusal(int code, const char *name)
{
	if (code == EACCES || code == EPERM || code == ENOSYS)
		return access_refusal(code, ACCESS_KERNEL, name);
	if (code == ENOENT || code == EOPNOTSUPP || code == EINVAL)
		return error_new(code,
				 "this machine cannot sample the event '%s'\n"
				 "Virtual machines often lack hardware counters; cpu-clock works "
				 "everywhere.",
				 name);
	return error_system(code, "cannot open the event '%s'", name);
}

static struct error *negotiate(const struct trigger_plan *plan,
			       const struct sampler_options *options, const id_list *cpus,
			       struct perf_event_attr *attr)
{
	unsigned levels = plan->levels ? plan->levels : options->levels;
	uint64_t wanted_hz;
	int code;

	*attr = plan->attr;
	perf_ring_prepare(attr);
	set_rate(attr, options);
	set_levels(attr, levels);
	attr->exclude_guest = true;
	wanted_hz = attr->sample_freq;
	if (attr->freq)
		attr->sample_freq = allowed_frequency(wanted_hz, NULL);
	do
		code = try_on(attr, cpus);
	while (code && !needs_kernel(attr) && relax(attr, plan, levels, code));
	if (!code && attr->freq)
		allowed_frequency(wanted_hz, options->notes);
	return code ? refusal(code, plan->name) : NULL;
}

/* A clock's count covers user and kernel time alike, so it is no measure of just one of them. */
static bool counts_cpu_time(const struct trigger_plan *plan, const struct sampler_options *options)
{
	if (plan->attr.type == PERF_TYPE_HARDWARE)
		return plan->attr.config == PERF_COUNT_HW_CPU_CYCLES;
	return plan->kind == TRIGGER_CLOCK && !plan->levels && !options->levels;
}

/* Gives @resolved its id, its name, and the rate that its perf event has. */
static struct error *add(struct trigger_set *set, struct resolved_trigger resolved,
			 const char *name, const char *suffix)
{
	struct trigger *trigger = &resolved.trigger;

	trigger->id = set->triggers.count;
	trigger->frequency_hz = resolved.attr.freq ? resolved.attr.sample_freq : 0;
	trigger->period = resolved.attr.freq ? 0 : resolved.attr.sample_period;
	TRY_ALLOC(vector_reserve(&set->triggers, set->triggers.count + 1) &&
		  asprintf((char **)&trigger->name, "%s%s", name, suffix) >= 0);
	set->triggers.items[set->triggers.count++] = resolved;
	return NULL;
}

static struct error *resolve(struct trigger_set *set, const struct trigger_plan *plan,
			     const struct sampler_options *options, const id_list *cpus)
{
	struct resolved_trigger resolved = { .counts_cpu_time = counts_cpu_time(plan, options),
					     .wait_interval_ns = plan->wait_interval_ns };
	struct perf_event_attr *attr = &resolved.attr;
	const char *suffix = "";

	TRY(negotiate(plan, options, cpus, attr));
	if (plan->kind == TRIGGER_CLOCK)
		slow_clock_down(attr, plan->name, options->notes);
	if (attr->exclude_kernel && !plan->levels && !options->levels) {
		set->is_denied_kernel = true;
		suffix = plan->has_modifiers || strchr(plan->name, '/') ? "u" : ":u";
	}
	resolved.trigger = (struct trigger){ .perf_type = attr->type,
					     .perf_config = attr->config,
					     .unit = plan->unit,
					     .kind = plan->kind };
	return add(set, resolved, plan->name, suffix);
}

/*
 * Cycles if every CPU can count them, and else the CPU's clock. With waits it is always the clock:
 * the kernel keeps the rate of cycles too loosely for their samples to be added to the waits' time.
 */
static struct error *resolve_default(struct trigger_set *set, const struct sampler_options *options,
				     const id_list *cpus)
{
	CLEANUP(trigger_plans_deinit) trigger_plans plans = { 0 };
	OWNED(error_free) struct error *no_cycles = NULL;

	TRY(triggers_parse("cycles,cpu-clock", &plans));
	if (trigger_plans_have(&options->triggers, TRIGGER_WAITS))
		return resolve(set, &plans.items[1], options, cpus);
	no_cycles = resolve(set, &plans.items[0], options, cpus);
	return no_cycles ? resolve(set, &plans.items[1], options, cpus) : NULL;
}

/* Wildcards may overlap. */
static bool is_repeated(const probe_list *probes, const struct probe *probe)
{
	for (const struct probe *other = probes->items; other < probe; other++) {
		if (strcmp(other->name, probe->name) == 0)
			return true;
	}
	return false;
}

/* No rate applies to these, and no event of perf's is like them. */
static struct error *resolve_measured(struct trigger_set *set, const struct trigger_plan *plan,
				      const struct sampler_options *options,
				      const struct probe *probe)
{
	const struct resolved_trigger resolved = {
		.trigger = { .perf_type = PERF_TYPE_SOFTWARE,
			     .perf_config = PERF_COUNT_SW_BPF_OUTPUT,
			     .unit = plan->unit,
			     .kind = plan->kind },
		.attr.sample_period =
			plan->kind == TRIGGER_CALLS ? 1 : options->heap.intervals.most,
		.probe = probe
	};

	return add(set, resolved, plan->name, "");
}

/* Every hit is a sample, unless a rate is given. */
static struct error *resolve_probe(struct trigger_set *set, const struct trigger_plan *plan,
				   const struct sampler_options *options, const struct probe *probe)
{
	struct resolved_trigger resolved = { .attr = plan->attr, .probe = probe };
	struct perf_event_attr *attr = &resolved.attr;

	if (set->triggers.count == TRIGGER_MAX_COUNT)
		return error_new(E2BIG, "a recording holds at most %d events", TRIGGER_MAX_COUNT);
	if (options->levels == (probe_kind_is_user(probe->kind) ? LEVEL_KERNEL : LEVEL_USER))
		return error_new(EINVAL, "--all-%s would leave out every hit of '%s'",
				 options->levels == LEVEL_USER ? "user" : "kernel", probe->name);
	if (plan->kind != TRIGGER_PROBE)
		return resolve_measured(set, plan, options, probe);
	perf_ring_prepare(attr);
	if (!attr->sample_period && !options->period && !options->frequency_hz)
		attr->sample_period = 1;
	set_rate(attr, options);
	if (attr->freq)
		attr->sample_freq = allowed_frequency(attr->sample_freq, options->notes);
	resolved.trigger = (struct trigger){ .perf_type = PERF_TYPE_TRACEPOINT,
					     .perf_config = probe->type,
					     .kind = TRIGGER_PROBE,
					     .format = probe->format };
	return add(set, resolved, probe->name, "");
}

static struct error *resolve_probes(struct trigger_set *set, const struct trigger_plan *plan,
				    const struct sampler_options *options, const id_list *pids)
{
	const struct probe_targets targets = { pids->items, pids->count, options->command,
					       options->notes, &options->heap };
	probe_list *probes = &set->probes;
	size_t first = probes->count;

	/* Triggers point into the list, so it must not move under them. */
	TRY_ALLOC(vector_reserve(probes, TRIGGER_MAX_COUNT));
	TRY(probes_find(plan->probe, plan->name, &targets, probes));
	for (size_t i = first; i < probes->count; i++) {
		if (!is_repeated(probes, &probes->items[i]))
			TRY(resolve_probe(set, plan, options, &probes->items[i]));
	}
	return NULL;
}

struct error *trigger_set_init(struct trigger_set *set, const struct sampler_options *options,
			       const id_list *cpus, const id_list *pids)
{
	*set = (struct trigger_set){ 0 };
	if (!options->triggers.count || options->adds_default)
		TRY(resolve_default(set, options, cpus));
	vector_for_each(plan, &options->triggers) {
		if (plan->probe)
			TRY(resolve_probes(set, plan, options, pids));
		else if (plan->kind == TRIGGER_LIVE_BLOCKS)
			TRY(resolve_measured(set, plan, options, NULL));
		else
			TRY(resolve(set, plan, options, cpus));
	}
	return NULL;
}

const struct resolved_trigger *trigger_set_find(const struct trigger_set *set,
						enum trigger_kind kind)
{
	vector_for_each(resolved, &set->triggers) {
		if (resolved->trigger.kind == kind)
			return resolved;
	}
	return NULL;
}

void trigger_set_deinit(struct trigger_set *set)
{
	vector_for_each(resolved, &set->triggers)
		free((char *)resolved->trigger.name);
	vector_deinit(&set->triggers);
	probe_list_deinit(&set->probes);
}
