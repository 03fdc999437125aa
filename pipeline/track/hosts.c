#include "pipeline/track/hosts.h"

static void free_host(struct host *host)
{
	if (host->reader)
		host->interpreter->runtime->free_reader(host->reader);
	image_release(host->image);
	free(host);
}

DEFINE_OWNED(struct host, free_host)

static void forget(struct hosts *hosts, uint32_t pid, bool *has_changed)
{
	OWNED(free_host)
	struct host *host = hosts->by_pid.count ? map_remove(&hosts->by_pid, pid) : NULL;

	*has_changed |= host != NULL;
}

static struct error *add(struct hosts *hosts, uint32_t pid, struct host model, bool *has_changed)
{
	OWNED(free_host) struct host *host = malloc(sizeof(*host));

	TRY_ALLOC(host);
	*host = (struct host){ image_hold(model.image), model.interpreter, model.code_address };
	forget(hosts, pid, has_changed);
	TRY_ALLOC(map_set(&hosts->by_pid, pid, host));
	host = NULL;
	*has_changed = true;
	return NULL;
}

static struct error *follow_mapping(struct hosts *hosts, const struct event *event,
				    bool *has_changed)
{
	const struct mapping_event *mapping = &event->mapping;
	const struct host *host = hosts_find(hosts, event->pid);
	uint64_t size = mapping->end - mapping->start, offset;

	/* Another file has taken the place of a library that was closed. */
	if (host && mapping->image != host->image && host->code_address - mapping->start < size)
		forget(hosts, event->pid, has_changed);
	if (!mapping->interpreter)
		return NULL;
	offset = mapping->interpreter->file_offset - mapping->file_offset;
	if (offset >= size)
		return NULL;
	TRY_ALLOC(process_table_thread(hosts->threads, event->pid, event->tid));
	return add(hosts, event->pid,
		   (struct host){ mapping->image, mapping->interpreter, mapping->start + offset },
		   has_changed);
}

static struct error *follow_fork(struct hosts *hosts, const struct event *event, bool *has_changed)
{
	const struct fork_event *fork = &event->fork;
	const struct host *parent = hosts_find(hosts, fork->parent_pid);

	TRY_ALLOC(process_table_fork(hosts->threads, event->pid, event->tid, fork->parent_pid,
				     fork->parent_tid));
	if (event->pid == fork->parent_pid)
		return NULL;
	if (parent)
		return add(hosts, event->pid, *parent, has_changed);
	forget(hosts, event->pid, has_changed);
	return NULL;
}

/* A process may outlive its main thread. */
static void follow_exit(struct hosts *hosts, const struct event *event, bool *has_changed)
{
	process_table_exit(hosts->threads, event->tid, event->time_ns);
	process_table_sweep(hosts->threads, UINT64_MAX);
	if (!map_get(&hosts->threads->by_pid, event->pid))
		forget(hosts, event->pid, has_changed);
}

struct error *hosts_follow(struct hosts *hosts, const struct event *event, bool *has_changed)
{
	*has_changed = false;
	if (!hosts->threads) {
		TRY_ALLOC(hosts->threads = malloc(sizeof(*hosts->threads)));
		process_table_init(hosts->threads);
	}
	switch (event->type) {
	case EVENT_MAPPING:
		return event->mapping.image ? follow_mapping(hosts, event, has_changed) : NULL;
	case EVENT_FORK:
		return follow_fork(hosts, event, has_changed);
	case EVENT_EXEC:
		TRY_ALLOC(process_table_exec(hosts->threads, event->pid, event->tid));
		forget(hosts, event->pid, has_changed);
		return NULL;
	case EVENT_COMM:
		TRY_ALLOC(process_table_thread(hosts->threads, event->pid, event->tid));
		return NULL;
	case EVENT_EXIT:
		follow_exit(hosts, event, has_changed);
		return NULL;
	default:
		return NULL;
	}
}

struct error *host_begin(struct host *host, const struct event *event, struct catalog *catalog,
			 struct unwind_hook **hook)
{
	const struct runtime *runtime = host->interpreter->runtime;

	if (!host->reader)
		host->reader = runtime->new_reader(host->interpreter, host->code_address, catalog);
	TRY_ALLOC(host->reader);
	*hook = &host->reader->hook;
	return runtime->begin(host->reader, event);
}

struct error *hosts_expand(struct hosts *hosts, struct host *host, struct unwound *unwound)
{
	const struct frame_position *positions = unwound->positions;
	struct stack *stack = &unwound->stack;

	hosts->frames.count = 0;
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct native_frame native = {
			.frame = stack->frames[i],
			.address = positions[i].address,
			.stack_start = positions[i].stack_pointer,
			.stack_end = i + 1 < stack->depth ? positions[i + 1].stack_pointer : 0,
		};
		size_t before = hosts->frames.count;

		TRY(host->interpreter->runtime->expand(host->reader, &native, &hosts->frames));
		if (hosts->frames.count == before)
			TRY_ALLOC(vector_push(&hosts->frames, stack->frames[i]));
	}
	stack->frames = hosts->frames.items;
	stack->depth = hosts->frames.count;
	unwound->positions = NULL;
	return NULL;
}

void hosts_deinit(struct hosts *hosts)
{
	map_for_each(slot, &hosts->by_pid)
		free_host(slot->pointer);
	map_deinit(&hosts->by_pid);
	if (hosts->threads)
		process_table_deinit(hosts->threads);
	free(TAKE(hosts->threads));
	vector_deinit(&hosts->frames);
}
