#include "sampler/attachment.h"

#include <errno.h>
#include <sys/resource.h>

#include "sampler/proc.h"

#define MAX_ATTACH_TRIES 8

/* Beyond this, opening and inheriting events costs more than a filter on every CPU. */
#define MAX_THREAD_EVENTS 2048

/* Most of the descriptors are left for the targets' files. */
static bool has_too_many_threads(const struct attachment *attachment)
{
	const struct sampler_options *options = attachment->options;
	size_t threads = attachment->targets.threads.count;
	size_t events = threads * attachment->online->count *
			(2 + options->switch_events + options->triggers.count);
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	getrlimit(RLIMIT_NOFILE, &limit);
	return threads > 1 && events > MIN(limit.rlim_cur / 4, MAX_THREAD_EVENTS);
}

/* The first trigger whose program runs for bystanders too, wherever its events are; or NULL. */
static const struct trigger_plan *find_global(const struct sampler_options *options)
{
	vector_for_each(plan, &options->triggers) {
		if (plan->runs_globally)
			return plan;
	}
	return NULL;
}

static enum sampler_filter choose_filter(const struct attachment *attachment)
{
	const struct sampler_options *options = attachment->options;

	if (options->cgroup)
		return attachment->cgroup.is_unified ? SAMPLER_FILTER_CGROUP : SAMPLER_FILTER_NONE;
	if (options->all_processes)
		return SAMPLER_FILTER_NONE;
	return options->inherit && !options->tids.count ? SAMPLER_FILTER_PROCESSES
							: SAMPLER_FILTER_THREADS;
}

struct error *attachment_init(struct attachment *attachment, const struct sampler_options *options,
			      const id_list *online)
{
	*attachment = (struct attachment){
		.options = options,
		.online = online,
		.cgroup = CGROUP_INIT,
		.side_band = side_band_new(),
		.alert = MAPPING_ALERT_INIT,
	};
	TRY(targets_check(options));
	if (options->cgroup)
		TRY(cgroup_open(&attachment->cgroup, options->cgroup));
	TRY(targets_list(&attachment->targets, options, &attachment->cgroup));
	attachment->is_crowded = has_too_many_threads(attachment);
	attachment->filter = choose_filter(attachment);
	return NULL;
}

void attachment_deinit(struct attachment *attachment)
{
	if (!attachment->options)
		return;
	perf_group_close(&attachment->side_band.events);
	mapping_alert_deinit(&attachment->alert);
	switch_events_deinit(&attachment->switches);
	hotplug_deinit(&attachment->hotplug);
	members_deinit(&attachment->members);
	targets_deinit(&attachment->targets);
	cgroup_deinit(&attachment->cgroup);
}

static bool inherits(const struct sampler_options *options)
{
	return (options->inherit || options->all_processes) && !options->tids.count;
}

static bool is_sampled(const struct sampler_options *options, uint32_t tid)
{
	return !options->tids.count || id_list_has(&options->tids, tid);
}

/* The side band is on every CPU and thread, since any of them may map what a target then runs. */
static struct error *open_side_band(struct attachment *attachment, const struct backend *backend,
				    struct perf_scope scope)
{
	/* The kernel writes to the newest event first, so a record is there before its alert. */
	vector_for_each(ring, &attachment->alert.rings)
		TRY(perf_group_open(&attachment->alert.events, scope, ring));
	vector_for_each(ring, &backend->side_rings)
		TRY(perf_group_open(&attachment->side_band.events, scope, ring));
	vector_for_each(ring, &attachment->switches.rings)
		TRY(perf_group_open(&attachment->switches.events, scope, ring));
	return NULL;
}

static struct error *open_triggers(const struct attachment *attachment, struct backend *backend,
				   struct perf_scope scope)
{
	const id_list *cpus = &attachment->options->cpus;

	for (size_t i = 0; i < backend->side_rings.count; i++) {
		if (!cpus->count || id_list_has(cpus, backend->side_rings.items[i].cpu))
			TRY(backend_open(backend, scope, i));
	}
	return NULL;
}

static struct error *open_on_cpus(struct attachment *attachment, struct backend *backend,
				  struct perf_scope scope)
{
	bool has_events = attachment->side_band.events.is_on_cpus;

	attachment->cpu_scope = scope;
	if (has_events)
		TRY(open_side_band(attachment, backend, scope));
	TRY(open_triggers(attachment, backend, scope));
	vector_for_each(group, &backend->triggers)
		has_events |= group->is_on_cpus;
	return has_events ? hotplug_watch(&attachment->hotplug, attachment->online) : NULL;
}

static void close_events(struct attachment *attachment, struct backend *backend)
{
	perf_group_close(&attachment->side_band.events);
	perf_group_close(&attachment->alert.events);
	perf_group_close(&attachment->switches.events);
	backend_close(backend);
}

static struct error *open_on_threads(struct attachment *attachment, struct backend *backend)
{
	const struct sampler_options *options = attachment->options;
	bool starts_at_exec = options->command_pid && !sampler_options_delay_ns(options);

	close_events(attachment, backend);
	attachment->side_band.events.attr.inherit = true;
	attachment->side_band.events.attr.enable_on_exec = options->command_pid != 0;
	attachment->alert.events.attr.inherit = true;
	attachment->alert.events.attr.enable_on_exec = options->command_pid != 0;
	attachment->switches.events.attr.inherit = inherits(options);
	attachment->switches.events.attr.enable_on_exec = starts_at_exec;
	vector_for_each(group, &backend->triggers) {
		if (group->is_on_cpus)
			continue;
		group->attr.inherit = inherits(options) && !group->is_uninheritable;
		group->attr.enable_on_exec = starts_at_exec;
	}
	map_for_each(thread, &attachment->targets.threads) {
		const struct perf_scope scope = { (int)thread->key };

		TRY(open_side_band(attachment, backend, scope));
		if (is_sampled(options, thread->key))
			TRY(open_triggers(attachment, backend, scope));
	}
	return NULL;
}

static struct error *fill_filter(struct attachment *attachment, struct backend *backend)
{
	if (attachment->filter == SAMPLER_FILTER_PROCESSES) {
		vector_for_each(pid, &attachment->targets.pids)
			TRY(bpf_sampler_admit(backend->bpf, *pid));
		return NULL;
	}
	map_for_each(thread, &attachment->targets.threads) {
		if (is_sampled(attachment->options, thread->key))
			TRY(bpf_sampler_admit(backend->bpf, thread->key));
	}
	return NULL;
}

typedef struct error *attach_step(struct attachment *attachment, struct backend *backend);

/*
 * A thread that starts while the events are being opened may have inherited them or not: opening
 * them for it might count it twice. So all begins again, until no thread has come meanwhile.
 */
static struct error *repeat_until_settled(struct attachment *attachment, struct backend *backend,
					  attach_step *step)
{
	const struct sampler_options *options = attachment->options;

	for (unsigned tries = 0; tries < MAX_ATTACH_TRIES; tries++) {
		struct targets before = attachment->targets;
		struct error *error;
		bool has_settled;

		TRY(step(attachment, backend));
		attachment->targets = (struct targets){ 0 };
		error = targets_list(&attachment->targets, options, &attachment->cgroup);
		has_settled = targets_include(&before, &attachment->targets);
		targets_deinit(&before);
		if (error || has_settled || !inherits(options))
			return error;
	}
	if (step == open_on_threads)
		notes_add(options->notes,
			  "threads kept starting while dwprof attached, and a few may be missed");
	return step(attachment, backend);
}

/* Events that the kernel confines to the cgroup leave the rest of the machine in peace. */
static struct error *open_on_cgroup(struct attachment *attachment, struct backend *backend)
{
	struct error *error = open_on_cpus(attachment, backend,
					   (struct perf_scope){ attachment->cgroup.fd, true });

	attachment->members.admits_execs = !error;
	if (!error || !backend->bpf || attachment->filter != SAMPLER_FILTER_CGROUP)
		return error;
	/* The perf_event controller is missing, or is bound to a hierarchy of version 1. */
	error_free(error);
	close_events(attachment, backend);
	return open_on_cpus(attachment, backend, PERF_SCOPE_ALL);
}

/* Such as page faults. A thread's own count of those is exact, and costs nothing at a switch. */
static bool counts_in_software(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config != PERF_COUNT_SW_CPU_CLOCK &&
	       attr->config != PERF_COUNT_SW_TASK_CLOCK;
}

/* Says which events go on CPUs, and which on threads. */
static void place_events(struct attachment *attachment, struct backend *backend)
{
	const struct sampler_options *options = attachment->options;
	/* Without BPF, events on CPUs would copy the stacks of other namespaces' processes. */
	bool is_wide = options->cgroup ||
		       (backend->bpf ? options->all_processes || attachment->is_crowded
				     : options->all_processes && targets_see_whole_machine());

	attachment->side_band.events.is_on_cpus = is_wide;
	vector_for_each(group, &backend->triggers)
		group->is_on_cpus = is_wide || (backend->bpf && !counts_in_software(&group->attr));
}

static struct error *open_events(struct attachment *attachment, struct backend *backend)
{
	const struct sampler_options *options = attachment->options;
	const struct trigger_plan *global = find_global(options);

	if (options->cgroup && !attachment->cgroup.is_unified && backend->bpf && global)
		return error_new(EOPNOTSUPP,
				 "BPF cannot confine '%s' to a cgroup of version 1\n"
				 "Use -p, or --backend perf.",
				 global->name);
	place_events(attachment, backend);
	if (options->cgroup)
		return open_on_cgroup(attachment, backend);
	if (!attachment->side_band.events.is_on_cpus)
		TRY(repeat_until_settled(attachment, backend, open_on_threads));
	TRY(open_on_cpus(attachment, backend, PERF_SCOPE_ALL));
	/* A command enters the filter by its exec. */
	if (!backend->bpf || attachment->filter == SAMPLER_FILTER_NONE || options->command_pid)
		return NULL;
	return repeat_until_settled(attachment, backend, fill_filter);
}

static enum membership choose_membership(const struct attachment *attachment)
{
	const struct sampler_options *options = attachment->options;

	if (options->all_processes && !options->cgroup)
		return MEMBERS_ALL;
	if (!options->cgroup && !inherits(options))
		return MEMBERS_LISTED;
	return attachment->side_band.events.is_on_cpus ? MEMBERS_FAMILY : MEMBERS_ALL;
}

struct error *attachment_open(struct attachment *attachment, struct backend *backend)
{
	const struct sampler_options *options = attachment->options;

	if (options->switch_events)
		TRY(switch_events_init(&attachment->switches,
				       options->cpus.count ? &options->cpus : attachment->online));
	TRY(open_events(attachment, backend));
	attachment->members.membership = choose_membership(attachment);
	return options->command_pid ? attachment_refresh(attachment) : NULL;
}

struct error *attachment_switch_side_band(struct attachment *attachment, bool is_on)
{
	TRY(perf_group_switch(&attachment->alert.events, is_on));
	return perf_group_switch(&attachment->side_band.events, is_on);
}

struct error *attachment_refresh(struct attachment *attachment)
{
	targets_deinit(&attachment->targets);
	TRY(targets_list(&attachment->targets, attachment->options, &attachment->cgroup));
	vector_for_each(pid, &attachment->targets.pids)
		TRY(members_add(&attachment->members, *pid));
	return NULL;
}

static struct error *reopen_group(struct perf_group *group, struct perf_scope scope,
				  const perf_rings *rings, uint32_t cpu)
{
	perf_group_prune(group, cpu);
	vector_for_each(ring, rings) {
		if (ring->cpu == cpu)
			TRY(perf_group_open(group, scope, ring));
	}
	return NULL;
}

static struct error *reopen_cpu(struct attachment *attachment, struct backend *backend,
				size_t index)
{
	const id_list *sampled = &attachment->options->cpus;
	struct perf_scope scope = attachment->cpu_scope;
	uint32_t cpu = backend->side_rings.items[index].cpu;

	if (attachment->side_band.events.is_on_cpus) {
		TRY(reopen_group(&attachment->alert.events, scope, &attachment->alert.rings, cpu));
		TRY(reopen_group(&attachment->side_band.events, scope, &backend->side_rings, cpu));
		TRY(reopen_group(&attachment->switches.events, scope, &attachment->switches.rings,
				 cpu));
	}
	vector_for_each(group, &backend->triggers) {
		if (group->is_on_cpus)
			perf_group_prune(group, cpu);
	}
	return !sampled->count || id_list_has(sampled, cpu) ? backend_open(backend, scope, index)
							    : NULL;
}

static struct error *follow_hotplug(struct attachment *attachment, struct backend *backend)
{
	CLEANUP(vector_deinit) id_list returned = { 0 };

	TRY(hotplug_list_returned(&attachment->hotplug, &returned));
	for (size_t i = 0; returned.count && i < backend->side_rings.count; i++) {
		if (id_list_has(&returned, backend->side_rings.items[i].cpu))
			TRY(reopen_cpu(attachment, backend, i));
	}
	return NULL;
}

/* Puts the side band back on a process, and on what it has started since it lost that. */
static struct error *reattach(struct attachment *attachment, struct backend *backend,
			      const struct event *exit, struct batch *batch)
{
	uint32_t pid = exit->pid;
	const struct sampler_options family = { .pids = { .items = &pid, .count = 1 },
						.inherit = inherits(attachment->options) };
	CLEANUP(targets_deinit) struct targets targets = { 0 };
	size_t first = batch->entries.count;

	perf_group_prune(&attachment->side_band.events, PERF_ANY_CPU);
	perf_group_prune(&attachment->alert.events, PERF_ANY_CPU);
	perf_group_prune(&attachment->switches.events, PERF_ANY_CPU);
	TRY(targets_list(&targets, &family, NULL));
	map_for_each(thread, &targets.threads)
		TRY(open_side_band(attachment, backend, (struct perf_scope){ (int)thread->key }));
	vector_for_each(each, &targets.pids)
		TRY(proc_describe(*each, exit->time_ns + 1, batch));
	/* A description begins with the name of the main thread. */
	if (first < batch->entries.count && batch->entries.items[first].event->type == EVENT_COMM)
		batch->entries.items[first].event->type = EVENT_EXEC;
	return NULL;
}

/*
 * When a thread executes a set-user-ID or set-group-ID program, the kernel takes its events away
 * and reports that as an exit: see begin_new_exec(). BPF goes on sampling it, so its mappings are
 * still needed.
 */
static struct error *follow_set_id(struct attachment *attachment, struct backend *backend,
				   struct batch *batch)
{
	for (size_t i = 0, count = batch->entries.count; i < count; i++) {
		const struct event *event = batch->entries.items[i].event;

		if (event->type == EVENT_EXIT && event->pid == event->tid &&
		    proc_thread_runs_on(event->tid))
			TRY(reattach(attachment, backend, event, batch));
	}
	return NULL;
}

struct error *attachment_mend(struct attachment *attachment, struct backend *backend,
			      struct batch *batch)
{
	if (backend->bpf && !attachment->side_band.events.is_on_cpus)
		TRY(follow_set_id(attachment, backend, batch));
	return follow_hotplug(attachment, backend);
}
