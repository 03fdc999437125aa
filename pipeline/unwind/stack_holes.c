#include "pipeline/unwind/stack_holes.h"

#include "modules/process_memory.h"
#include "sampler/targets/proc_maps.h"

/* The most that a sample's other fields take from the room for its stack. */
#define OTHER_FIELDS_BYTES (2 * KIB)

/* Samples that are still on their way have the same hole. */
#define RETRY_NS (200 * NS_PER_MS)
#define MAX_REMEMBERED_THREADS 4096

/* A thread's holes are filled once BPF has met this many, in samples that each have a good few. */
#define MAX_FAULTS 2048
#define MIN_FAULTS_PER_SAMPLE 16

static bool has_met_hole(const struct stack_holes *holes, const struct sample *sample)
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
		if (!process_memory_read(tid, page, &byte, 1))
			break;
	}
	return NULL;
}

static struct error *try_fill(struct stack_holes *holes, const struct event *event, uint64_t start,
			      uint64_t size)
{
	if (event->time_ns < map_get_number(&holes->tried_ns, event->tid) + RETRY_NS)
		return NULL;
	if (holes->tried_ns.count >= MAX_REMEMBERED_THREADS)
		map_clear(&holes->tried_ns);
	TRY_ALLOC(map_set_number(&holes->tried_ns, event->tid, event->time_ns));
	return fill(event->tid, start, start + size);
}

/* A thread that is seldom sampled is left as it is. */
static struct error *take_faults(struct stack_holes *holes, const struct event *event,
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

struct error *stack_holes_take(struct stack_holes *holes, struct event *event)
{
	const struct snapshot *snapshot = event->sample.snapshot;

	/* Here, a thread with that id would be a bystander. */
	if (event->sample.has_foreign_ids)
		return NULL;
	if (has_met_hole(holes, &event->sample)) {
		event->sample.stack.end = STACK_UNREADABLE;
		return try_fill(holes, event, snapshot->ranges[0].address, holes->stack_bytes);
	}
	/* What lies beyond a stack with no known end is not the thread's. */
	for (uint32_t i = 0; snapshot && snapshot->live_bytes && i < snapshot->range_count; i++) {
		if (snapshot->ranges[i].missing)
			TRY(take_faults(holes, event, &snapshot->ranges[i]));
	}
	return NULL;
}

void stack_holes_deinit(struct stack_holes *holes)
{
	map_deinit(&holes->tried_ns);
	map_deinit(&holes->faults);
}
