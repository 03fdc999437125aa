#include "formats/recording/live_state.h"

#include "core/regions.h"

_Static_assert(REGION_BEGINS(struct mapping_event), "a mapping is a region");

struct live_code {
	size_t references;
	uint8_t bytes[];
};

/* What is left of one code event. */
struct code_region {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;	/* in the bytes of @code */
	struct live_code *code; /* held; NULL where a mapping has replaced it */
};

_Static_assert(REGION_BEGINS(struct code_region), "a piece of code is a region");

struct live_process {
	struct map comms;	 /* of its threads, by tid */
	struct regions mappings; /* of struct mapping_event */
	struct regions code;	 /* of struct code_region */
};

/* The comm of a thread whose parent was never named. */
static const char no_comm[] = "";

static void hold_code(const void *region)
{
	struct live_code *code = ((const struct code_region *)region)->code;

	if (code)
		code->references++;
}

static void release_code(const void *region)
{
	struct live_code *code = ((const struct code_region *)region)->code;

	if (code && !--code->references)
		free(code);
}

static void process_free(struct live_process *process)
{
	if (!process)
		return;
	regions_deinit(&process->code);
	regions_deinit(&process->mappings);
	map_deinit(&process->comms);
	free(process);
}

static void forget_process(struct live_state *state, uint32_t pid)
{
	process_free(map_remove(&state->processes, pid));
}

static struct live_process *find_or_add_process(struct live_state *state, uint32_t pid)
{
	static const struct region_type mapping_type = { sizeof(struct mapping_event) };
	static const struct region_type code_type = { sizeof(struct code_region), hold_code,
						      release_code };
	OWNED(free) struct live_process *process = map_get(&state->processes, pid);

	if (process)
		return TAKE(process);
	process = malloc(sizeof(*process));
	if (!process)
		return NULL;
	*process = (struct live_process){ .mappings.type = &mapping_type, .code.type = &code_type };
	return map_set(&state->processes, pid, process) ? TAKE(process) : NULL;
}

/* Points @text at a copy, which a sweep frees once nothing uses it. */
static bool keep_text(struct live_state *state, const char **text)
{
	*text = catalog_weak_string(&state->copies, *text ? *text : "");
	return *text;
}

static bool keep_header(struct live_state *state, struct event event)
{
	return catalog_keep_header(&state->copies, &event.header) &&
	       vector_push(&state->lasting, event);
}

static bool keep_trigger(struct live_state *state, struct event event)
{
	return catalog_keep(&state->copies, &event.trigger.name) &&
	       catalog_keep(&state->copies, &event.trigger.format) &&
	       vector_push(&state->lasting, event);
}

static bool keep_module_code(struct live_state *state, struct event event)
{
	vector_for_each(kept, &state->lasting) {
		if (kept->type == EVENT_CODE && kept->code.module == event.code.module)
			return true;
	}
	event.code.bytes = arena_copy(&state->module_code, event.code.bytes, event.code.size);
	return event.code.bytes && vector_push(&state->lasting, event);
}

static bool forget_code(struct live_process *process, uint64_t start, uint64_t end)
{
	return !regions_last_within(&process->code, start, end) ||
	       regions_put(&process->code, &(struct code_region){ start, end });
}

static bool keep_process_code(struct live_state *state, const struct event *event)
{
	struct live_process *process = find_or_add_process(state, event->pid);
	const struct code_event *code = &event->code;
	struct code_region region = { code->address, code->address + code->size };
	bool is_kept;

	if (!process || region.end < region.start)
		return process;
	region.code = malloc(sizeof(*region.code) + code->size);
	if (!region.code)
		return false;
	region.code->references = 1;
	memcpy(region.code->bytes, code->bytes, code->size);
	is_kept = regions_put(&process->code, &region);
	release_code(&region);
	return is_kept;
}

static bool keep_mapping(struct live_state *state, uint32_t pid, struct mapping_event mapping)
{
	struct live_process *process = find_or_add_process(state, pid);

	if (!process || !keep_text(state, &mapping.path))
		return false;
	if (mapping.start >= mapping.end)
		return true;
	mapping.image = NULL;
	return forget_code(process, mapping.start, mapping.end) &&
	       regions_put(&process->mappings, &mapping);
}

static bool keep_comm(struct live_state *state, const struct event *event)
{
	struct live_process *process = find_or_add_process(state, event->pid);
	const char *comm = event->comm;

	return process && keep_text(state, &comm) && map_set(&process->comms, event->tid, comm);
}

static bool keep_fork(struct live_state *state, const struct event *event)
{
	const struct live_process *parent = map_get(&state->processes, event->fork.parent_pid);
	const char *comm = parent ? map_get(&parent->comms, event->fork.parent_tid) : NULL;
	bool is_process = event->pid != event->fork.parent_pid;
	struct live_process *process;

	if (is_process)
		forget_process(state, event->pid);
	process = find_or_add_process(state, event->pid);
	if (!process || !map_set(&process->comms, event->tid, comm ? comm : no_comm))
		return false;
	return !is_process || !parent || regions_copy(&process->mappings, &parent->mappings);
}

static void forget_thread(struct live_state *state, const struct event *event)
{
	struct live_process *process = map_get(&state->processes, event->pid);

	if (!process)
		return;
	if ((map_remove(&process->comms, event->tid) || event->tid == event->pid) &&
	    !process->comms.count)
		forget_process(state, event->pid);
}

bool live_state_update(struct live_state *state, const struct event *event)
{
	switch (event->type) {
	case EVENT_HEADER:
		return keep_header(state, *event);
	case EVENT_TRIGGER:
		return keep_trigger(state, *event);
	case EVENT_MAPPING:
		return keep_mapping(state, event->pid, event->mapping);
	case EVENT_CODE:
		if (!event->code.size)
			return true;
		return event->code.module ? keep_module_code(state, *event)
					  : keep_process_code(state, event);
	case EVENT_FORK:
		return keep_fork(state, event);
	case EVENT_EXEC:
		forget_process(state, event->pid);
		return keep_comm(state, event);
	case EVENT_COMM:
		return keep_comm(state, event);
	case EVENT_EXIT:
		forget_thread(state, event);
		return true;
	default:
		return true;
	}
}

void live_state_start_at(struct live_state *state, uint64_t time_ns)
{
	vector_for_each(event, &state->lasting) {
		if (event->type == EVENT_HEADER && event->header.wall_time_ns)
			event->header.wall_time_ns += time_ns - event->time_ns;
		event->time_ns = time_ns;
	}
}

static struct error *repeat_process(const struct live_process *process, uint32_t pid,
				    uint64_t time_ns, struct stage *stage)
{
	struct event event = { .type = EVENT_COMM, .pid = pid, .time_ns = time_ns };

	map_for_each(thread, &process->comms) {
		event.tid = thread->key;
		event.comm = thread->pointer;
		TRY(stage_take(stage, &event));
	}
	event.tid = pid;
	event.type = EVENT_MAPPING;
	regions_for_each(struct mapping_event, mapping, &process->mappings) {
		event.mapping = *mapping;
		TRY(stage_take(stage, &event));
	}
	event.type = EVENT_CODE;
	regions_for_each(struct code_region, region, &process->code) {
		if (!region->code)
			continue;
		event.code = (struct code_event){
			.address = region->start,
			.bytes = region->code->bytes + region->file_offset,
			.size = region->end - region->start,
		};
		TRY(stage_take(stage, &event));
	}
	return NULL;
}

struct error *live_state_repeat(const struct live_state *state, uint64_t time_ns,
				struct stage *stage)
{
	vector_for_each(event, &state->lasting)
		TRY(stage_take(stage, event));
	map_for_each(slot, &state->processes)
		TRY(repeat_process(slot->pointer, slot->key, time_ns, stage));
	return NULL;
}

void live_state_drop_unused_text(struct live_state *state)
{
	map_for_each(slot, &state->processes) {
		const struct live_process *process = slot->pointer;

		map_for_each(thread, &process->comms)
			catalog_mark_string(thread->pointer == no_comm ? NULL : thread->pointer);
		regions_for_each(struct mapping_event, mapping, &process->mappings)
			catalog_mark_string(mapping->path);
	}
	catalog_sweep(&state->copies);
}

void live_state_mark_modules(const struct live_state *state)
{
	vector_for_each(event, &state->lasting) {
		if (event->type == EVENT_CODE)
			catalog_mark_module(event->code.module);
	}
	map_for_each(slot, &state->processes) {
		const struct live_process *process = slot->pointer;

		regions_for_each(struct mapping_event, mapping, &process->mappings)
			catalog_mark_module(mapping->module);
	}
}

void live_state_deinit(struct live_state *state)
{
	map_for_each(slot, &state->processes)
		process_free(slot->pointer);
	map_deinit(&state->processes);
	vector_deinit(&state->lasting);
	catalog_deinit(&state->copies);
	arena_deinit(&state->module_code);
}
