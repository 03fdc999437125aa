/* The track stage follows processes, so that each sample meets the mappings of its own moment. */
#include "core/text.h"
#include "pipeline/pipeline.h"
#include "pipeline/track/process_table.h"

#define EXIT_GRACE_NS NS_PER_S

struct track_stage {
	struct stage stage;
	struct catalog *catalog;
	bool is_live;
	uint32_t command_pid; /* until it is known to the processes */
	struct process_table *processes;
};

static struct error *set_comm(struct track_stage *track, struct thread *thread, const char *comm)
{
	TRY_ALLOC(thread);
	if (thread->comm != comm && (!thread->comm || strcmp(thread->comm, comm) != 0))
		thread->comm = catalog_weak_string(track->catalog, comm);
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
		address = snapshot->registers[arch_registers(snapshot->arch)->program_counter];
	if (!sample->kernel_depth || space_find(process->space, address))
		space_release(TAKE(process->space_before_exec));
	return process->space_before_exec ?: process->space;
}

static struct error *take_sample(struct track_stage *track, struct event *event)
{
	struct thread *thread = process_table_thread(track->processes, event->pid, event->tid);
	struct sample *sample = &event->sample;

	TRY_ALLOC(thread);
	if (sample->comm) {
		TRY(set_comm(track, thread, sample->comm));
	} else if (!thread->comm) {
		char unnamed[16]; /* as perf shows such a thread */

		snprintf(unnamed, sizeof(unnamed), ":%d", (int)event->tid);
		TRY(set_comm(track, thread, unnamed));
	}
	if (sample->cgroup) {
		sample->cgroup = catalog_weak_string(track->catalog, sample->cgroup);
		TRY_ALLOC(sample->cgroup);
	}
	sample->comm = thread->comm;
	/* A live process has only the memory that it has now. */
	sample->space = sample->chain_kind == CHAIN_UNCHECKED ? thread->process->space
							      : space_of(thread->process, sample);
	/* The old program's stack has gone, so what was copied from its address is not that. */
	if (track->is_live && sample->snapshot &&
	    space_of(thread->process, sample) != thread->process->space) {
		sample->snapshot = NULL;
		sample->user_chain_end = STACK_KERNEL_ONLY;
	}
	return NULL;
}

/* Anonymous code goes by the name of the file in which a JIT would list it, as in perf. */
static const struct module *module_of(struct catalog *catalog, const struct event *event)
{
	const char *path = event->mapping.path;
	char jit_map[32];

	if (event->mapping.kind == FRAME_JIT) {
		snprintf(jit_map, sizeof(jit_map), "/tmp/perf-%u.map", event->pid);
		path = jit_map;
	} else {
		path = catalog_weak_text(catalog, path, text_path_length(path));
	}
	if (!path)
		return NULL;
	/* No process's space holds the kernel's modules, so nothing would mark them. */
	return event->mapping.kind == FRAME_KERNEL
		       ? catalog_module(catalog, path, &event->mapping.build_id)
		       : catalog_weak_module(catalog, path, &event->mapping.build_id);
}

struct error *track_map(struct catalog *catalog, struct space **space, struct event *event)
{
	struct mapping_event *mapping = &event->mapping;

	if (!mapping->module)
		mapping->module = module_of(catalog, event);
	TRY_ALLOC(mapping->module);
	return space_map(space, &(struct mapping){ .start = mapping->start,
						   .end = mapping->end,
						   .file_offset = mapping->file_offset,
						   .member_offset = mapping->member_offset,
						   .inode = mapping->identity.inode,
						   .kind = mapping->kind,
						   .module = mapping->module,
						   .image = mapping->image });
}

static bool covers_file(const struct space *space, const struct mapping_event *mapping)
{
	const struct mapping *last = space_last_within(space, mapping->start, mapping->end);

	return last && last->kind == FRAME_USER;
}

static struct error *take_mapping(struct track_stage *track, struct event *event)
{
	struct mapping_event *mapping = &event->mapping;
	struct thread *thread;

	if (!mapping->module)
		mapping->module = module_of(track->catalog, event);
	TRY_ALLOC(mapping->module);
	if (mapping->kind == FRAME_KERNEL)
		return NULL;
	thread = process_table_thread(track->processes, event->pid, event->tid);
	TRY_ALLOC(thread);
	if (mapping->kind == FRAME_JIT && covers_file(thread->process->space, mapping))
		thread->process->doubts =
			(struct process_doubts){ .may_lack_records =
							 thread->process->doubts.may_lack_records };
	return track_map(track->catalog, &thread->process->space, event);
}

/*
 * The kernel starts the counters just before it tells of the exec, and a hardware counter begins
 * with a burst of samples. Their registers are those of a program that is not described.
 */
static struct error *expect_command(struct track_stage *track)
{
	uint32_t pid = track->command_pid;

	track->command_pid = 0;
	TRY_ALLOC(process_table_thread(track->processes, pid, pid));
	TRY_ALLOC(process_table_exec(track->processes, pid, pid));
	return NULL;
}

static struct error *follow(struct track_stage *track, struct event *event)
{
	struct process_table *processes = track->processes;

	switch (event->type) {
	case EVENT_HEADER:
		return track->command_pid ? expect_command(track) : NULL;
	case EVENT_SAMPLE:
		return take_sample(track, event);
	case EVENT_MAPPING:
		return take_mapping(track, event);
	case EVENT_FORK:
		TRY_ALLOC(process_table_fork(processes, event->pid, event->tid,
					     event->fork.parent_pid, event->fork.parent_tid));
		return NULL;
	case EVENT_EXEC:
		return set_comm(track, process_table_exec(processes, event->pid, event->tid),
				event->comm);
	case EVENT_COMM:
		return set_comm(track, process_table_thread(processes, event->pid, event->tid),
				event->comm);
	case EVENT_EXIT:
	case EVENT_TICK:
		if (event->type == EVENT_EXIT)
			process_table_exit(processes, event->tid, event->time_ns);
		process_table_sweep(processes, event->time_ns - MIN(event->time_ns, EXIT_GRACE_NS));
		return NULL;
	default:
		return NULL;
	}
}

static struct error *take(struct stage *stage, struct event *event)
{
	TRY(follow(container_of(stage, struct track_stage, stage), event));
	return stage_pass(stage, event);
}

static void mark_space(const struct space *space)
{
	space_for_each(mapping, space)
		catalog_mark_module(mapping->module);
}

static void mark(struct stage *stage)
{
	const struct process_table *processes =
		container_of(stage, struct track_stage, stage)->processes;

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
	free(container_of(stage, struct track_stage, stage));
}

struct stage *track_stage_new(const struct pipeline *pipeline)
{
	struct track_stage *track = malloc(sizeof(*track));

	if (!track)
		return NULL;
	track->stage = (struct stage){ .take = take, .free = free_stage, .mark = mark };
	track->is_live = pipeline->options.is_live;
	track->command_pid = pipeline->options.command_pid;
	track->catalog = pipeline->catalog;
	track->processes = pipeline->processes;
	return &track->stage;
}
