#include "pipeline/track/tracker.h"

#include "pipeline/track/jit_tracking.h"
#include "pipeline/track/late_samples.h"

static struct error *set_comm(struct tracker *tracker, struct thread *thread, const char *comm)
{
	TRY_ALLOC(thread);
	if (thread->comm != comm && (!thread->comm || strcmp(thread->comm, comm) != 0))
		thread->comm = catalog_weak_string(tracker->catalog, comm);
	TRY_ALLOC(thread->comm);
	return NULL;
}

/* Until execve returns, a thread's registers are still those of the program that called it. */
static struct space *space_of(struct process *process, const struct sample *sample)
{
	const struct snapshot *snapshot = sample->snapshot;
	uint64_t address = sample->user_depth ? sample->user_chain[0] : 0;

	if (likely(!process->space_before_exec))
		return process->space;
	if (snapshot)
		address = snapshot_pc(snapshot);
	if (!sample->kernel_depth || space_find(process->space, address))
		space_release(TAKE(process->space_before_exec));
	return process->space_before_exec ?: process->space;
}

static struct error *take_sample(struct tracker *tracker, struct event *event)
{
	struct thread *thread = process_table_thread(&tracker->processes, event->pid, event->tid);
	struct sample *sample = &event->sample;

	TRY_ALLOC(thread);
	if (sample->comm) {
		TRY(set_comm(tracker, thread, sample->comm));
	} else if (!thread->comm) {
		char unnamed[16]; /* as perf shows such a thread */

		snprintf(unnamed, sizeof(unnamed), ":%d", (int)event->tid);
		TRY(set_comm(tracker, thread, unnamed));
	}
	if (sample->cgroup) {
		sample->cgroup = catalog_weak_string(tracker->catalog, sample->cgroup);
		TRY_ALLOC(sample->cgroup);
	}
	sample->comm = thread->comm;
	/* A live process has only the memory that it has now. */
	sample->space = sample->chain_kind == CHAIN_UNCHECKED ? thread->process->space
							      : space_of(thread->process, sample);
	/* The old program's stack has gone, so what was copied from its address is not that. */
	if (tracker->options->is_live && sample->snapshot &&
	    space_of(thread->process, sample) != thread->process->space) {
		sample->snapshot = NULL;
		sample->user_chain_end = STACK_KERNEL_ONLY;
	}
	sample->jit = thread->process->jit;
	if (thread->process->runtimes.instances.count)
		sample->runtimes = &thread->process->runtimes;
	return jit_track(&tracker->processes, tracker->options, thread->process, event);
}

static bool covers_file(const struct space *space, const struct mapping_event *mapping)
{
	const struct mapping *last = space_last_within(space, mapping->start, mapping->end);

	return last && last->kind == FRAME_USER;
}

/* A recording has no open files, so it says which mappings are worth a look. */
static struct error *map_runtimes(struct tracker *tracker, struct process *process,
				  struct mapping_event *mapping)
{
	OWNED(image_release) struct image *image = image_hold(mapping->image);
	const struct runtime_build *builds = NULL;

	if (mapping->has_runtime && !image)
		TRY(store_find(tracker->store, mapping->module, &image));
	if (image)
		TRY(runtime_find_builds(image, tracker->options->languages.hidden,
					tracker->options->search.notes, &builds));
	mapping->has_runtime = builds;
	return runtime_set_map(&process->runtimes, mapping, image, builds);
}

static struct error *take_mapping(struct tracker *tracker, struct event *event)
{
	struct mapping_event *mapping = &event->mapping;
	struct thread *thread;
	struct process *process;

	if (mapping->kind == FRAME_KERNEL)
		return space_map_event(NULL, tracker->catalog, event);
	TRY_ALLOC(thread = process_table_thread(&tracker->processes, event->pid, event->tid));
	process = thread->process;
	if (mapping->kind == FRAME_JIT && covers_file(process->space, mapping))
		process->listings =
			(struct proc_sync_state){ .may_lack_records =
							  process->listings.may_lack_records };
	TRY(space_map_event(&process->space, tracker->catalog, event));
	if (mapping->kind == FRAME_USER)
		TRY(map_runtimes(tracker, process, mapping));
	return jit_track(&tracker->processes, tracker->options, process, event);
}

static struct error *take_fork(struct tracker *tracker, struct event *event)
{
	const struct fork_event *fork = &event->fork;
	struct thread *thread = process_table_fork(&tracker->processes, event->pid, event->tid,
						   fork->parent_pid, fork->parent_tid);
	const struct process *parent = process_table_find(&tracker->processes, fork->parent_pid);

	TRY_ALLOC(thread);
	if (!parent || parent == thread->process)
		return NULL;
	TRY(runtime_set_inherit(&thread->process->runtimes, &parent->runtimes));
	return jit_track(&tracker->processes, tracker->options, thread->process, event);
}

/*
 * The kernel starts the counters just before it tells of the exec, and a hardware counter begins
 * with a burst of samples. Their registers are those of a program that is not described.
 */
static struct error *expect_command(struct process_table *processes, uint32_t pid)
{
	TRY_ALLOC(process_table_thread(processes, pid, pid) &&
		  process_table_exec(processes, pid, pid));
	return NULL;
}

static struct error *apply(struct tracker *tracker, struct event *event)
{
	struct process_table *processes = &tracker->processes;
	uint32_t command_pid = tracker->options->command_pid;

	if (unlikely(event->jit_news))
		TRY(jit_track_news(processes, tracker->options, event));
	switch (event->type) {
	case EVENT_HEADER:
		return command_pid ? expect_command(processes, command_pid) : NULL;
	case EVENT_SAMPLE:
		return take_sample(tracker, event);
	case EVENT_MAPPING:
		return take_mapping(tracker, event);
	case EVENT_FORK:
		return take_fork(tracker, event);
	case EVENT_EXEC:
		return set_comm(tracker, process_table_exec(processes, event->pid, event->tid),
				event->comm);
	case EVENT_COMM:
		return set_comm(tracker, process_table_thread(processes, event->pid, event->tid),
				event->comm);
	case EVENT_EXIT:
	case EVENT_TICK:
		if (event->type == EVENT_EXIT)
			process_table_exit(processes, event->tid, event->time_ns);
		process_table_sweep(processes, excess(event->time_ns, PROCESS_EXIT_GRACE_NS));
		return NULL;
	default:
		return NULL;
	}
}

struct error *tracker_apply(struct tracker *tracker, struct event *event)
{
	struct process_table *processes = &tracker->processes;
	bool is_done = false, begins_space;

	if (likely(!tracker->history.keep_ns))
		return apply(tracker, event);
	if (event->type == EVENT_SAMPLE) {
		const struct code_sources sources = { processes, &tracker->history,
						      &tracker->unfollowed, tracker->empty,
						      &tracker->space_runtimes };

		TRY(late_sample_find_code(&sources, event, &is_done));
		return is_done ? NULL : apply(tracker, event);
	}
	TRY(history_before(&tracker->history, process_table_find(processes, event->pid), event,
			   &begins_space));
	TRY(apply(tracker, event));
	return history_after(&tracker->history, process_table_find(processes, event->pid), event,
			     begins_space);
}

static struct error *take(struct stage *stage, struct event *event)
{
	TRY(tracker_apply(container_of(stage, struct tracker, stage), event));
	return stage_pass(stage, event);
}

/* A raw recording must hold every read that its samples rest on, and another file may follow. */
static struct error *finish(struct stage *stage)
{
	struct tracker *tracker = container_of(stage, struct tracker, stage);

	map_for_each(slot, &tracker->processes.by_pid)
		runtime_set_forget(&((struct process *)slot->pointer)->runtimes);
	space_runtimes_deinit(&tracker->space_runtimes);
	return NULL;
}

static void mark_space(const struct space *space)
{
	space_for_each(mapping, space)
		catalog_mark_module(mapping->module);
}

static void mark(struct stage *stage)
{
	const struct process_table *processes =
		&container_of(stage, struct tracker, stage)->processes;

	map_for_each(slot, &processes->by_tid)
		catalog_mark_string(((const struct thread *)slot->pointer)->comm);
	map_for_each(slot, &processes->by_pid) {
		const struct process *process = slot->pointer;

		mark_space(process->space);
		if (process->space_before_exec)
			mark_space(process->space_before_exec);
	}
}

static void free_stage(struct stage *stage)
{
	struct tracker *tracker = container_of(stage, struct tracker, stage);

	space_release(tracker->empty);
	space_runtimes_deinit(&tracker->space_runtimes);
	unfollowed_deinit(&tracker->unfollowed);
	history_deinit(&tracker->history);
	process_table_deinit(&tracker->processes);
	free(tracker);
}

struct tracker *tracker_new(const struct pipeline_options *options, struct catalog *catalog,
			    struct store *store)
{
	OWNED(free) struct tracker *tracker = malloc(sizeof(*tracker));

	if (!tracker)
		return NULL;
	*tracker = (struct tracker){
		.stage = { .take = take, .finish = finish, .free = free_stage, .mark = mark },
		.options = options,
		.catalog = catalog,
		.store = store,
		.unfollowed = { catalog, store, options->search.notes,
				&tracker->processes.last_tag },
		.space_runtimes = { options, store },
	};
	process_table_init(&tracker->processes);
	history_init(&tracker->history, options->history_ns);
	tracker->empty = space_new(&tracker->processes.last_tag);
	return tracker->empty ? TAKE(tracker) : NULL;
}
