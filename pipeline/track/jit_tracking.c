#include "pipeline/track/jit_tracking.h"

#include "modules/jit/jit.h"

/* A mapping comes without an origin if it is not its process's first, or was found in /proc. */
static struct error *take_mapping(const struct process_table *processes,
				  const struct pipeline_options *options, struct process *process,
				  struct mapping_event *mapping)
{
	OWNED(jit_origin_free) struct jit_origin *origin = TAKE(mapping->jit_origin);
	OWNED(close) int dump = origin ? take_fd(&origin->dump) : -1;
	const struct process *parent;

	if (!origin && (mapping->kind != FRAME_JIT || process->jit || !options->is_live))
		return NULL;
	if (!origin)
		TRY_ALLOC(origin = jit_origin_note(process->pid, NULL));
	parent = origin->cloned_pid ? process_table_find(processes, origin->cloned_pid) : NULL;
	if (!process->jit)
		process->jit =
			jit_new(parent ? parent->jit : NULL, UINT64_MAX, options->search.notes);
	TRY_ALLOC(process->jit);
	if (!process->jit->origin)
		process->jit->origin = TAKE(origin);
	return dump < 0 ? NULL : jit_open_dump(process->jit, dump, mapping->path);
}

/* Most children run another program before they are sampled, and need no origin until then. */
static struct error *add_child_origin(struct jit *jit, uint32_t pid, bool is_live)
{
	const struct jit_origin *inherited = NULL;

	for (const struct jit *each = jit; each && !inherited; each = each->parent)
		inherited = each->origin;
	jit->origin = is_live ? jit_origin_note(pid, inherited) : jit_origin_assume(pid, inherited);
	TRY_ALLOC(jit->origin);
	return NULL;
}

static struct error *take_sample(const struct pipeline_options *options, struct jit *jit,
				 const struct event *event)
{
	if (!jit->origin)
		TRY(add_child_origin(jit, event->pid, options->is_live));
	if (options->is_live && !options->is_one_moment)
		return jit_catch_up(jit, event->time_ns);
	return jit->read_ns ? NULL : jit_read_all(jit);
}

struct error *jit_track_news(const struct process_table *processes,
			     const struct pipeline_options *options, struct event *event)
{
	OWNED(debug_news_free) struct debug_news *news = TAKE(event->jit_news);
	struct process *process = process_table_find(processes, news->pid);

	if (!process || !process->jit)
		return NULL;
	return jit_take_news(process->jit, news, event->time_ns, options->lines != LINES_NEVER);
}

struct error *jit_track(const struct process_table *processes,
			const struct pipeline_options *options, struct process *process,
			struct event *event)
{
	const struct process *parent;

	if (event->type == EVENT_SAMPLE)
		return process->jit ? take_sample(options, process->jit, event) : NULL;
	if (event->type == EVENT_MAPPING)
		return take_mapping(processes, options, process, &event->mapping);
	parent = process_table_find(processes, event->fork.parent_pid);
	if (parent && parent->jit && !process->jit)
		TRY_ALLOC(process->jit =
				  jit_new(parent->jit, event->time_ns, options->search.notes));
	return NULL;
}
