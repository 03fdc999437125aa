/*
 * Puts back the events that the kernel takes away during a recording: from a CPU that goes offline,
 * and from a thread that executes a set-ID program.
 */
#include "sampler/attachment.h"
#include "sampler/targets/proc.h"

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
static struct error *reattach_process(struct attachment *attachment, struct backend *backend,
				      const struct event *exit, struct batch *batch)
{
	uint32_t pid = exit->pid;
	const struct sampler_options family = { .pids = { .items = &pid, .count = 1 },
						.inherit = sampler_options_inherit(
							attachment->options) };
	CLEANUP(targets_deinit) struct targets targets = { 0 };
	size_t first = batch->entries.count;

	perf_group_prune(&attachment->side_band.events, PERF_ANY_CPU);
	perf_group_prune(&attachment->alert.events, PERF_ANY_CPU);
	perf_group_prune(&attachment->leader.events, PERF_ANY_CPU);
	perf_group_prune(&attachment->switches.events, PERF_ANY_CPU);
	TRY(targets_list(&targets, &family, NULL));
	map_for_each(thread, &targets.threads)
		TRY(attachment_open_side_band(attachment, backend,
					      (struct perf_scope){ (int)thread->key }));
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
 * still needed. The filter tells it from a bystander that has taken over the id of one that did
 * exit.
 */
static struct error *follow_set_id(struct attachment *attachment, struct backend *backend,
				   struct batch *batch)
{
	for (size_t i = 0, count = batch->entries.count; i < count; i++) {
		const struct event *event = batch->entries.items[i].event;

		if (event->type == EVENT_EXIT && event->pid == event->tid &&
		    bpf_sampler_is_admitted(backend->bpf, event->pid) &&
		    proc_thread_runs_on(event->tid))
			TRY(reattach_process(attachment, backend, event, batch));
	}
	return NULL;
}

struct error *reattach_lost_events(struct attachment *attachment, struct backend *backend,
				   struct batch *batch)
{
	if (backend->bpf && !attachment->side_band.events.is_on_cpus)
		TRY(follow_set_id(attachment, backend, batch));
	return follow_hotplug(attachment, backend);
}
