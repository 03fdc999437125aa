#include "pipeline/live/live_blocks.h"

#include "pipeline/live/frame_copy.h"

/*
 * Frees and allocations come through different rings, and a program that is preempted as it writes
 * holds up the rest of its ring. So a free is remembered for this long.
 */
#define MAX_LATENESS_NS (5 * NS_PER_S)

struct block {
	struct beginning beginning;
	uint64_t weight; /* 0 if it has been freed; the time is then that of the free */
	uint32_t tid;
	uint32_t cpu;
	const char *comm;
	const char *cgroup;
	struct stack stack;
	struct frame *frames[];
};

struct dated_block {
	uint64_t time_ns;
	const struct block *block;
};

typedef VECTOR(struct dated_block) block_list;

static struct block *block_of(struct beginning *beginning)
{
	return container_of(beginning, struct block, beginning);
}

void live_blocks_deinit(struct live_blocks *live)
{
	pairs_deinit(&live->blocks);
}

static bool is_outdated(const struct live_blocks *live, const struct event *event, uint64_t id)
{
	const struct beginning *known = pairs_find(&live->blocks, event->pid, id);

	return known && known->time_ns > event->time_ns;
}

struct error *live_blocks_allocate(struct live_blocks *live, const struct event *sample,
				   uint64_t id)
{
	const struct sample *from = &sample->sample;
	struct block *block;

	if (is_outdated(live, sample, id))
		return NULL;
	block = malloc(sizeof(*block) + from->stack.depth * sizeof(*block->frames));
	TRY_ALLOC(block);
	*block = (struct block){ { sample->pid, id, sample->time_ns },
				 from->period,
				 sample->tid,
				 from->cpu,
				 from->comm,
				 from->cgroup,
				 from->stack };
	for (uint32_t i = 0; i < from->stack.depth; i++)
		block->frames[i] = from->stack.frames[i];
	block->stack.frames = block->frames;
	return pairs_begin(&live->blocks, &block->beginning);
}

struct error *live_blocks_free(struct live_blocks *live, const struct event *event)
{
	struct block *freed;

	if (is_outdated(live, event, event->block))
		return NULL;
	freed = calloc(1, sizeof(*freed));
	TRY_ALLOC(freed);
	freed->beginning = (struct beginning){ event->pid, event->block, event->time_ns };
	return pairs_begin(&live->blocks, &freed->beginning);
}

static struct error *expire_free(void *context, struct beginning *beginning, bool *ends)
{
	const struct live_blocks *live = context;

	*ends = !block_of(beginning)->weight &&
		beginning->time_ns + MAX_LATENESS_NS < live->expired_ns;
	return NULL;
}

struct error *live_blocks_expire(struct live_blocks *live, uint64_t now_ns)
{
	if (now_ns < live->expired_ns + MAX_LATENESS_NS)
		return NULL;
	live->expired_ns = now_ns;
	return pairs_visit(&live->blocks, expire_free, live);
}

static struct error *list_block(void *context, struct beginning *beginning, bool *ends)
{
	const struct dated_block dated = { beginning->time_ns, block_of(beginning) };

	TRY_ALLOC(!dated.block->weight || vector_push((block_list *)context, dated));
	return NULL;
}

static struct error *report_listed(block_list *list, const struct live_blocks_report *report)
{
	struct event doubted = { EVENT_LOSS, .loss = { LOSS_FREES } };

	vector_sort(list, vector_compare_keys);
	vector_for_each(each, list) {
		const struct block *block = each->block;
		struct event event = { EVENT_SAMPLE, block->beginning.owner, block->tid,
				       MAX(each->time_ns, report->start_ns),
				       .sample = { .trigger = report->trigger,
						   .cpu = block->cpu,
						   .period = block->weight,
						   .comm = block->comm,
						   .cgroup = block->cgroup,
						   .has_stack = true,
						   .stack = block->stack } };

		doubted.time_ns = event.time_ns;
		if (report->doubted_pids && map_get_number(report->doubted_pids, event.pid))
			doubted.loss.count++;
		TRY(stage_pass(report->stage, &event));
	}
	return doubted.loss.count ? stage_pass(report->stage, &doubted) : NULL;
}

struct error *live_blocks_report_process(struct live_blocks *live, uint32_t pid,
					 const struct live_blocks_report *report)
{
	CLEANUP(vector_deinit) block_list list = { 0 };

	TRY(pairs_visit_owner(&live->blocks, pid, list_block, &list));
	return report_listed(&list, report);
}

struct error *live_blocks_report(struct live_blocks *live, const struct live_blocks_report *report)
{
	CLEANUP(vector_deinit) block_list list = { 0 };

	TRY(pairs_visit(&live->blocks, list_block, &list));
	return report_listed(&list, report);
}

static struct error *move_block(void *context, struct beginning *beginning, bool *ends)
{
	struct block *block = block_of(beginning);
	struct catalog *catalog = context;

	TRY_ALLOC(!block->comm || (block->comm = catalog_weak_string(catalog, block->comm)));
	TRY_ALLOC(!block->cgroup || (block->cgroup = catalog_weak_string(catalog, block->cgroup)));
	for (uint32_t i = 0; i < block->stack.depth; i++)
		TRY_ALLOC(block->frames[i] = frame_copy(catalog, block->frames[i]));
	return NULL;
}

struct error *live_blocks_move(struct live_blocks *live, struct catalog *catalog)
{
	return pairs_visit(&live->blocks, move_block, catalog);
}
