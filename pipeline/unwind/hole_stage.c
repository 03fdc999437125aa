/*
 * The hole stage spares later samples the absent pages of a stack.
 *
 * A large local that was never written leaves pages of a live stack absent. The perf backend's copy
 * ends at the first, and BPF's takes a fault at each, which costs the target ten times as much as
 * to copy it. Reading such a page makes the kernel map its shared page of zeros there, which takes
 * no memory and changes no byte.
 */
#include <string.h>
#include <sys/uio.h>

#include "core/map.h"
#include "pipeline/pipeline.h"
#include "sampler/proc_maps.h"

/* The most that a sample's other fields take from the room for its stack. */
#define OTHER_FIELDS_BYTES (2 * KIB)

/* Samples that are still on their way have the same hole. */
#define RETRY_NS (200 * NS_PER_MS)
#define MAX_REMEMBERED_THREADS 4096

/* A thread's holes are filled once BPF has met this many, in samples that each have a good few. */
#define MAX_FAULTS 2048
#define MIN_FAULTS_PER_SAMPLE 16

struct hole_stage {
	struct stage stage;
	uint32_t stack_bytes; /* 0 unless the perf backend copies stacks */
	struct map tried_ns;  /* by thread */
	struct map faults;    /* likewise, those that count towards MAX_FAULTS */
};

static bool has_met_hole(const struct hole_stage *holes, const struct sample *sample)
{
	const struct snapshot_range *range;

	/* The perf backend knows what a stack needs only if that is another stack. */
	if (!sample->snapshot || sample->stack.end != STACK_TRUNCATED || sample->stack.needed_bytes)
		return false;
	range = &sample->snapshot->ranges[0];
	return range->size + OTHER_FIELDS_BYTES < holes->stack_bytes &&
	       (!range->size || (range->address + range->size) % SNAPSHOT_PAGE_SIZE == 0);
}

/* Only within the stack's own mapping, and never a file's, whose pages might be slow to come. */
static struct error *fill(uint32_t tid, uint64_t start, uint64_t end)
{
	CLEANUP(proc_maps_deinit) struct proc_maps maps = { 0 };
	const struct mapping_event *stack;
	uint8_t byte;
	size_t rank;

	TRY(proc_maps_read(&maps, tid));
	rank = vector_rank(&maps.lines, start);
	if (!rank)
		return NULL;
	stack = &maps.lines.items[rank - 1].mapping;
	for (uint64_t page = start - start % SNAPSHOT_PAGE_SIZE;
	     !stack->identity.inode && page < MIN(end, stack->end); page += SNAPSHOT_PAGE_SIZE) {
		const struct iovec to = { &byte, 1 }, from = { (void *)(uintptr_t)page, 1 };

		if (process_vm_readv((pid_t)tid, &to, 1, &from, 1, 0) < 0)
			break;
	}
	return NULL;
}

static struct error *try_fill(struct hole_stage *holes, const struct event *event, uint64_t start,
			      uint64_t size)
{
	if (event->time_ns < map_get_number(&holes->tried_ns, event->tid) + RETRY_NS)
		return NULL;
	if (holes->tried_ns.count >= MAX_REMEMBERED_THREADS)
		map_clear(&holes->tried_ns);
	TRY_ALLOC(map_set_number(&holes->tried_ns, event->tid, event->time_ns));
	return fill(event->tid, start, start + size);
}

static struct error *take_hole(struct hole_stage *holes, struct event *event)
{
	event->sample.stack.end = STACK_UNREADABLE;
	return try_fill(holes, event, event->sample.snapshot->ranges[0].address,
			holes->stack_bytes);
}

/* A thread that is seldom sampled is left as it is. */
static struct error *take_faults(struct hole_stage *holes, const struct event *event,
				 const struct snapshot_range *range)
{
	uint64_t faults = 0;

	for (size_t i = 0; i < snapshot_range_pages(range); i++)
		faults += range->missing[i] != 0;
	if (faults < MIN_FAULTS_PER_SAMPLE)
		return NULL;
	if (holes->faults.count >= MAX_REMEMBERED_THREADS)
		map_clear(&holes->faults);
	faults += map_get_number(&holes->faults, event->tid);
	TRY_ALLOC(map_set_number(&holes->faults, event->tid, faults % MAX_FAULTS));
	return faults < MAX_FAULTS ? NULL : try_fill(holes, event, range->address, range->size);
}

static struct error *take_sample(struct hole_stage *holes, struct event *event)
{
	const struct snapshot *snapshot = event->sample.snapshot;

	if (has_met_hole(holes, &event->sample))
		return take_hole(holes, event);
	/* What lies beyond a stack with no known end is not the thread's. */
	for (uint32_t i = 0; snapshot && snapshot->live_bytes && i < snapshot->range_count; i++) {
		if (snapshot->ranges[i].missing)
			TRY(take_faults(holes, event, &snapshot->ranges[i]));
	}
	return NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct hole_stage *holes = container_of(stage, struct hole_stage, stage);

	if (event->type == EVENT_SAMPLE)
		TRY(take_sample(holes, event));
	else if (event->type == EVENT_HEADER && strcmp(event->header.backend, "perf") == 0)
		holes->stack_bytes = event->header.stack_bytes;
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct hole_stage *holes = container_of(stage, struct hole_stage, stage);

	map_deinit(&holes->tried_ns);
	map_deinit(&holes->faults);
	free(holes);
}

struct stage *hole_stage_new(void)
{
	struct hole_stage *holes = malloc(sizeof(*holes));

	if (!holes)
		return NULL;
	*holes = (struct hole_stage){ .stage = { .take = take, .free = free_stage } };
	return &holes->stage;
}
