#include "sampler/attachment.h"

#include <errno.h>

#include "sampler/access.h"

#define MAX_ATTACH_TRIES 8

/* Beyond this, opening and inheriting events costs more than a filter on every CPU. */
#define MAX_THREAD_EVENTS 2048

static bool has_too_many_threads(const struct attachment *attachment)
{
	const struct sampler_options *options = attachment->options;
	size_t threads = attachment->targets.threads.count;
	size_t events = threads * attachment->online->count *
			(2 + options->switch_events + options->triggers.count);

	return threads > 1 && events > MIN(access_event_fd_limit(), MAX_THREAD_EVENTS);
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
	attachment->filter = choose_filter(attachment);
	return NULL;
}

void attachment_deinit(struct attachment *attachment)
{
	if (!attachment->options)
		return;
	perf_group_close(&attachment->side_band.events);
	mapping_alert_deinit(&attachment->alert);
	perf_group_close(&attachment->leader.events);
	switch_events_deinit(&attachment->switches);
	hotplug_deinit(&attachment->hotplug);
	pid_filter_deinit(&attachment->pid_filter);
	targets_deinit(&attachment->targets);
	cgroup_deinit(&attachment->cgroup);
}

static bool is_sampled(const struct sampler_options *options, uint32_t tid)
{
	return !options->tids.count || id_list_has(&options->tids, tid);
}

/* The side band is on every CPU and thread, since any of them may map what a target then runs. */
struct error *attachment_open_side_band(struct attachment *attachment,
					const struct backend *backend, struct perf_scope scope)
{
	for (size_t i = 0; i < backend->side_rings.count; i++) {
		const struct perf_ring *ring = &backend->side_rings.items[i];
		struct perf_scope member = scope;

		TRY(disabled_leader_open(&attachment->leader, &member, ring));
		/* The kernel writes to the newest event first, so a record precedes its alert. */
		TRY(perf_group_open(&attachment->alert.events, member,
				    &attachment->alert.rings.items[i]));
		TRY(perf_group_open(&attachment->side_band.events, member, ring));
	}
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
		TRY(attachment_open_side_band(attachment, backend, scope));
	TRY(open_triggers(attachment, backend, scope));
	vector_for_each(group, &backend->triggers)
		has_events |= group->is_on_cpus;
	return has_events ? hotplug_watch(&attachment->hotplug, attachment->online) : NULL;
}

static void close_events(struct attachment *attachment, struct backend *backend)
{
	perf_group_close(&attachment->side_band.events);
	perf_group_close(&attachment->alert.events);
	perf_group_close(&attachment->leader.events);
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
	attachment->switches.events.attr.inherit = sampler_options_inherit(options);
	attachment->switches.events.attr.enable_on_exec = starts_at_exec;
	vector_for_each(group, &backend->triggers) {
		if (group->is_on_cpus)
			continue;
		group->attr.inherit = sampler_options_inherit(options) && !group->is_uninheritable;
		group->attr.enable_on_exec = starts_at_exec;
	}
	map_for_each(thread, &attachment->targets.threads) {
		const struct perf_scope scope = { (int)thread->key };

		TRY(attachment_open_side_band(attachment, backend, scope));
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

static bool has_triggers_on_threads(const struct backend *backend)
{
	vector_for_each(group, &backend->triggers) {
		if (!group->is_on_cpus)
			return true;
	}
	return false;
}

typedef struct error *attach_step(struct attachment *attachment, struct backend *backend);

/*
 * A thread that starts while the events are being opened may or may not have inherited them, and
 * opening them for it might count it twice. So @step is repeated until no thread starts during it.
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
		if (error || has_settled || !sampler_options_inherit(options))
			return error;
	}
	if (step == open_on_threads && has_triggers_on_threads(backend))
		notes_add(options->notes,
			  "threads kept starting while dwprof attached, and a few may be missed");
	return step(attachment, backend);
}

/* Events that the kernel confines to the cgroup cost other processes nothing. */
static struct error *open_on_cgroup(struct attachment *attachment, struct backend *backend)
{
	struct error *error = open_on_cpus(attachment, backend,
					   (struct perf_scope){ attachment->cgroup.fd, true });

	attachment->pid_filter.admits_execs = !error;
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
		       (backend->bpf ? options->all_processes || has_too_many_threads(attachment)
				     : options->all_processes && targets_see_whole_machine());

	attachment->side_band.events.is_on_cpus = is_wide;
	/* Without BPF a thread's own clock costs far more, and descriptors may be scarce. */
	if (!is_wide && backend->bpf)
		attachment->leader = disabled_leader_new();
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

static enum pid_filter_mode choose_pid_filter_mode(const struct attachment *attachment)
{
	const struct sampler_options *options = attachment->options;

	if (options->all_processes && !options->cgroup)
		return PID_FILTER_ALL;
	if (!options->cgroup && !sampler_options_inherit(options))
		return PID_FILTER_LISTED;
	return attachment->side_band.events.is_on_cpus ? PID_FILTER_DESCENDANTS : PID_FILTER_ALL;
}

struct error *attachment_open(struct attachment *attachment, struct backend *backend)
{
	const struct sampler_options *options = attachment->options;

	if (options->switch_events)
		TRY(switch_events_init(&attachment->switches,
				       options->cpus.count ? &options->cpus : attachment->online));
	TRY(open_events(attachment, backend));
	attachment->pid_filter.mode = choose_pid_filter_mode(attachment);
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
		TRY(pid_filter_add(&attachment->pid_filter, *pid));
	return NULL;
}

struct error *attachment_add_thread(struct attachment *attachment, struct backend *backend,
				    uint32_t pid, uint32_t tid)
{
	const struct perf_scope scope = { (int)tid };

	TRY(pid_filter_add(&attachment->pid_filter, pid));
	if (!attachment->side_band.events.is_on_cpus) {
		TRY(attachment_open_side_band(attachment, backend, scope));
		TRY(open_triggers(attachment, backend, scope));
	}
	if (!backend->bpf)
		return NULL;
	return bpf_sampler_admit(backend->bpf,
				 attachment->filter == SAMPLER_FILTER_PROCESSES ? pid : tid);
}

static bool add_count(attachment_mark *mark, struct perf_group *group)
{
	return vector_push(mark, ((struct attachment_count){ group, group->events.count }));
}

struct error *attachment_set_mark(struct attachment *attachment, struct backend *backend,
				  attachment_mark *mark)
{
	TRY_ALLOC(add_count(mark, &attachment->side_band.events) &&
		  add_count(mark, &attachment->alert.events) &&
		  add_count(mark, &attachment->leader.events) &&
		  add_count(mark, &attachment->switches.events));
	vector_for_each(group, &backend->triggers)
		TRY_ALLOC(add_count(mark, group));
	return NULL;
}

void attachment_return_to_mark(const attachment_mark *mark)
{
	vector_for_each(each, mark)
		perf_group_truncate(each->group, each->count);
}
