/*
 * The hole stage helps the perf backend past absent pages.
 *
 * A large local that was never written leaves pages of a live stack absent, and the kernel's copy
 * ends at the first. Reading such a page makes the kernel map its shared page of zeros there, which
 * takes no memory and changes no byte, and the thread's later samples are whole.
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

struct hole_stage {
	struct stage stage;
	uint32_t stack_bytes; /* 0 unless the perf backend copies stacks */
	struct map tried_ns;  /* by thread */
};

static bool has_met_hole(const struct hole_stage *holes, const struct sample *sample)
{
	const struct snapshot_range *range;

	if (!sample->snapshot || sample->stack.end != STACK_TRUNCATED)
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

static struct error *take_hole(struct hole_stage *holes, struct event *event)
{
	uint64_t start = event->sample.snapshot->ranges[0].address;

	event->sample.stack.end = STACK_UNREADABLE;
	if (event->time_ns < map_get_number(&holes->tried_ns, event->tid) + RETRY_NS)
		return NULL;
	if (holes->tried_ns.count >= MAX_REMEMBERED_THREADS)
		map_clear(&holes->tried_ns);
	TRY_ALLOC(map_set_number(&holes->tried_ns, event->tid, event->time_ns));
	return fill(event->tid, start, start + holes->stack_bytes);
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct hole_stage *holes = container_of(stage, struct hole_stage, stage);

	if (event->type == EVENT_SAMPLE && has_met_hole(holes, &event->sample))
		TRY(take_hole(holes, event));
	else if (event->type == EVENT_HEADER && strcmp(event->header.backend, "perf") == 0)
		holes->stack_bytes = event->header.stack_bytes;
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct hole_stage *holes = container_of(stage, struct hole_stage, stage);

	map_deinit(&holes->tried_ns);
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
