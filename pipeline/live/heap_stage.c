#include "pipeline/live/heap_stage.h"

#include "bpf/heap.h"
#include "core/text.h"
#include "pipeline/live/heap_doubts.h"
#include "pipeline/live/live_blocks.h"
#include "sampler/heap/allocator_names.h"

enum frame_class {
	CLASS_UNKNOWN,
	CLASS_PROGRAM,
	CLASS_ALLOCATOR,
	CLASS_PRELOAD,
};

struct heap_stage {
	struct stage stage;
	const struct tracker *tracker;
	uint32_t max_stack, skip;
	uint32_t allocation_trigger;
	struct live_blocks live;
	struct live_blocks_report report;
	struct heap_doubts doubts;
	uint64_t unwatched_count; /* since the last such loss */

	struct catalog
		shelter; /* has the blocks' frames just after the pipeline's forgot its own */
	bool is_sheltered;
	VECTOR(uint8_t) classes; /* enum frame_class, by a frame's id */
	VECTOR(struct frame *) frames;
};

static enum frame_class classify(const struct frame *frame)
{
	enum allocator_family family;

	if (text_starts_with(frame->module->path, HEAP_PRELOAD_PATH))
		return CLASS_PRELOAD;
	if (frame->kind == FRAME_USER && frame->symbol && frame->symbol->name &&
	    allocator_names_find(frame->symbol->name, &family))
		return CLASS_ALLOCATOR;
	return CLASS_PROGRAM;
}

static enum frame_class class_of(struct heap_stage *heap, const struct frame *frame)
{
	uint8_t *class = &heap->classes.items[frame->id];

	if (unlikely(*class == CLASS_UNKNOWN))
		*class = classify(frame);
	return *class;
}

/* The leaf is where the probe is. A nested call has the allocator's helpers between its frames. */
static uint32_t count_allocator_frames(struct heap_stage *heap, const struct stack *stack)
{
	uint32_t count = 1;

	for (uint32_t i = 1; i < MIN(stack->depth, HEAP_STAGE_OWN_FRAMES); i++) {
		if (class_of(heap, stack->frames[i]) != CLASS_PROGRAM)
			count = i + 1;
	}
	return count;
}

static struct error *trim(struct heap_stage *heap, struct sample *sample)
{
	struct stack *stack = &sample->stack;

	TRY_ALLOC(vector_extend(&heap->classes, heap->tracker->catalog->frames.count) &&
		  vector_reserve(&heap->frames, stack->depth));
	if (sample->trigger == heap->allocation_trigger)
		stack_skip(stack, count_allocator_frames(heap, stack));
	heap->frames.count = 0;
	for (uint32_t i = 0; i < stack->depth; i++) {
		if (class_of(heap, stack->frames[i]) != CLASS_PRELOAD)
			heap->frames.items[heap->frames.count++] = stack->frames[i];
	}
	stack->frames = heap->frames.items;
	stack->depth = heap->frames.count;
	stack_limit(stack, heap->max_stack);
	stack_skip(stack, heap->skip);
	return NULL;
}

/* A reader that unwound the snapshot again would bring the allocator's frames back. */
static struct error *take_allocation(struct heap_stage *heap, struct event *event)
{
	struct sample *sample = &event->sample;
	uint64_t id = HEAP_UNWATCHED;

	if (sample->payload_size == sizeof(id))
		memcpy(&id, sample->payload, sizeof(id));
	*sample = (struct sample){ .trigger = sample->trigger,
				   .cpu = sample->cpu,
				   .period = sample->period,
				   .comm = sample->comm,
				   .cgroup = sample->cgroup,
				   .has_stack = true,
				   .stack = sample->stack };
	heap->unwatched_count += id == HEAP_UNWATCHED;
	return id == HEAP_UNWATCHED ? NULL : live_blocks_allocate(&heap->live, event, id);
}

static struct error *end_process(struct heap_stage *heap, uint32_t pid)
{
	TRY(live_blocks_report_process(&heap->live, pid, &heap->report));
	pairs_end_owner(&heap->live.blocks, pid);
	map_remove(&heap->doubts.pids, pid);
	return NULL;
}

/* The tracker keeps a process for a moment after its end, by when all of its events have come. */
static struct error *end_processes(struct heap_stage *heap)
{
	CLEANUP(vector_deinit) VECTOR(uint32_t) ended = { 0 };

	map_for_each(owner, &heap->live.blocks.owners) {
		if (!process_table_find(&heap->tracker->processes, owner->key))
			TRY_ALLOC(vector_push(&ended, owner->key));
	}
	vector_for_each(pid, &ended)
		TRY(end_process(heap, *pid));
	return NULL;
}

static struct error *report_unwatched(struct heap_stage *heap, uint64_t time_ns)
{
	struct event loss = { EVENT_LOSS, .time_ns = time_ns,
			      .loss = { LOSS_LIVE_BLOCKS, heap->unwatched_count } };

	heap->unwatched_count = 0;
	return loss.loss.count ? stage_pass(&heap->stage, &loss) : NULL;
}

static struct error *leave_shelter(struct heap_stage *heap)
{
	if (likely(!heap->is_sheltered))
		return NULL;
	TRY(live_blocks_move(&heap->live, heap->tracker->catalog));
	heap->is_sheltered = false;
	catalog_deinit(&heap->shelter);
	return NULL;
}

struct error *heap_stage_end_file(struct stage *stage, uint64_t time_ns)
{
	struct heap_stage *heap = container_of(stage, struct heap_stage, stage);

	TRY(leave_shelter(heap));
	TRY(report_unwatched(heap, time_ns));
	TRY(live_blocks_report(&heap->live, &heap->report));
	heap->report.start_ns = time_ns;
	return NULL;
}

static struct error *follow(struct heap_stage *heap, struct event *event)
{
	switch (event->type) {
	case EVENT_TRIGGER:
		if (event->trigger.kind == TRIGGER_ALLOCATIONS)
			heap->allocation_trigger = event->trigger.id;
		else if (event->trigger.kind == TRIGGER_LIVE_BLOCKS)
			heap->report.trigger = event->trigger.id;
		return NULL;
	case EVENT_SAMPLE:
		TRY(trim(heap, &event->sample));
		return event->sample.trigger == heap->allocation_trigger
			       ? take_allocation(heap, event)
			       : NULL;
	case EVENT_FREE:
		return live_blocks_free(&heap->live, event);
	case EVENT_FORK: /* the new process may have the id of one that has just ended */
		return event->pid == event->fork.parent_pid ? NULL : end_process(heap, event->pid);
	case EVENT_EXEC: /* it frees the whole heap */
		pairs_end_owner(&heap->live.blocks, event->pid);
		return NULL;
	case EVENT_TICK:
		TRY(report_unwatched(heap, event->time_ns));
		TRY(end_processes(heap));
		return live_blocks_expire(&heap->live, event->time_ns);
	case EVENT_END:
		return heap_stage_end_file(&heap->stage, event->time_ns);
	default:
		return NULL;
	}
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct heap_stage *heap = container_of(stage, struct heap_stage, stage);

	TRY(leave_shelter(heap));
	TRY(follow(heap, event));
	TRY(heap_doubts_follow(&heap->doubts, heap->tracker, event));
	return event->type == EVENT_FREE ? NULL : stage_pass(stage, event);
}

static struct error *forget_frames(struct stage *stage)
{
	struct heap_stage *heap = container_of(stage, struct heap_stage, stage);

	heap->classes.count = 0;
	heap->is_sheltered = true;
	return live_blocks_move(&heap->live, &heap->shelter);
}

static void free_stage(struct stage *stage)
{
	struct heap_stage *heap = container_of(stage, struct heap_stage, stage);

	live_blocks_deinit(&heap->live);
	heap_doubts_deinit(&heap->doubts);
	catalog_deinit(&heap->shelter);
	vector_deinit(&heap->classes);
	vector_deinit(&heap->frames);
	free(heap);
}

struct stage *heap_stage_new(const struct tracker *tracker, uint32_t max_stack, uint32_t skip)
{
	struct stage *stage =
		STAGE_NEW(struct heap_stage,
			  { .take = take, .free = free_stage, .forget_frames = forget_frames },
			  tracker, max_stack, skip);

	if (stage) {
		struct heap_stage *heap = container_of(stage, struct heap_stage, stage);

		heap->report.stage = stage;
		heap->report.doubted_pids = &heap->doubts.pids;
	}
	return stage;
}
