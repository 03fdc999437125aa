/* Gives each sample what its process has said so far of its generated code. */
#include "modules/jit/jit.h"
#include "pipeline/pipeline.h"

struct jit_track_stage {
	struct stage stage;
	const struct pipeline *pipeline;
};

static struct process *process_of(const struct pipeline *pipeline, uint32_t pid)
{
	return map_get(&pipeline->processes->by_pid, pid);
}

static struct error *add_jit(const struct pipeline *pipeline, struct process *process,
			     uint32_t parent_pid, uint64_t fork_ns)
{
	const struct process *parent = parent_pid ? process_of(pipeline, parent_pid) : NULL;

	process->jit =
		jit_new(parent ? parent->jit : NULL, fork_ns, pipeline->options.search.notes);
	TRY_ALLOC(process->jit);
	return NULL;
}

/* A mapping comes without an origin if it is not its process's first, or was found in /proc. */
static struct error *take_mapping(const struct pipeline *pipeline, struct event *event)
{
	OWNED(jit_origin_free) struct jit_origin *origin = TAKE(event->mapping.jit_origin);
	struct process *process = process_of(pipeline, event->pid);
	OWNED(close) int dump = origin ? take_fd(&origin->dump) : -1;

	if (!process || (!origin && (process->jit || !pipeline->options.is_live)))
		return NULL;
	if (!origin)
		origin = jit_origin_note(event->pid, NULL);
	TRY_ALLOC(origin);
	if (!process->jit)
		TRY(add_jit(pipeline, process, origin->cloned_pid, UINT64_MAX));
	if (!process->jit->origin)
		process->jit->origin = TAKE(origin);
	return dump < 0 ? NULL : jit_open_dump(process->jit, dump, event->mapping.path);
}

static struct error *take_fork(const struct pipeline *pipeline, const struct event *event)
{
	const struct process *parent = process_of(pipeline, event->fork.parent_pid);
	struct process *child = process_of(pipeline, event->pid);

	if (!parent || !parent->jit || !child || child->jit)
		return NULL;
	return add_jit(pipeline, child, parent->pid, event->time_ns);
}

/* Most children run another program before they are sampled, and need no origin. */
static struct error *add_child_origin(const struct pipeline *pipeline, struct jit *jit,
				      uint32_t pid)
{
	const struct jit_origin *inherited = NULL;

	for (const struct jit *each = jit; each && !inherited; each = each->parent)
		inherited = each->origin;
	jit->origin = pipeline->options.is_live ? jit_origin_note(pid, inherited)
						: jit_origin_assume(pid, inherited);
	TRY_ALLOC(jit->origin);
	return NULL;
}

static struct error *take_sample(const struct pipeline *pipeline, struct event *event)
{
	const struct process *process = process_of(pipeline, event->pid);
	struct jit *jit = process ? process->jit : NULL;

	event->sample.jit = jit;
	if (likely(!jit))
		return NULL;
	if (!jit->origin)
		TRY(add_child_origin(pipeline, jit, event->pid));
	if (pipeline->options.is_live && !pipeline->options.is_one_moment)
		return jit_catch_up(jit, event->time_ns);
	return jit->read_ns ? NULL : jit_read_all(jit);
}

static struct error *take(struct stage *stage, struct event *event)
{
	const struct pipeline *pipeline =
		container_of(stage, struct jit_track_stage, stage)->pipeline;

	if (event->type == EVENT_SAMPLE)
		TRY(take_sample(pipeline, event));
	else if (event->type == EVENT_FORK)
		TRY(take_fork(pipeline, event));
	else if (event->type == EVENT_MAPPING &&
		 (event->mapping.kind == FRAME_JIT || event->mapping.jit_origin))
		TRY(take_mapping(pipeline, event));
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	free(container_of(stage, struct jit_track_stage, stage));
}

struct stage *jit_track_stage_new(const struct pipeline *pipeline)
{
	struct jit_track_stage *track = malloc(sizeof(*track));

	if (!track)
		return NULL;
	*track = (struct jit_track_stage){ { .take = take, .free = free_stage }, pipeline };
	return &track->stage;
}
