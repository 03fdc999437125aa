#include "sampler/watch.h"

#include <errno.h>

#include "core/clock.h"
#include "sampler/perf_group.h"
#include "sampler/proc.h"
#include "sampler/targets.h"

#define RING_BYTES (256 * KIB)

/* PID_MAX_LIMIT in the kernel. */
#define PID_LIMIT (1U << 22)

struct watch {
	perf_rings rings;
	struct perf_group side_band;
	struct batch early; /* what belongs in the next batch */
	uint64_t told_lost_records, reported_lost_records;

	bool wants_all;
	/* A bit for each id. The fork that reuses an id decides it anew, so exits need not. */
	uint64_t members[PID_LIMIT / 64];
};

static bool is_member(const struct watch *watch, uint32_t pid)
{
	return pid < PID_LIMIT && watch->members[pid / 64] & BIT(pid % 64);
}

static void set_member(struct watch *watch, uint32_t pid, bool is_in)
{
	if (pid < PID_LIMIT && is_member(watch, pid) != is_in)
		watch->members[pid / 64] ^= BIT(pid % 64);
}

static struct error *open_events(struct watch *watch)
{
	struct perf_event_attr *attr = &watch->side_band.attr;
	CLEANUP(vector_deinit) id_list online = { 0 };

	*attr = perf_ring_attr();
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
	attr->exclude_kernel = true;
	attr->read_format = PERF_GROUP_READ_LOST;
	watch->side_band.program_fd = -1;
	TRY(proc_list_online_cpus(&online));
	/* Every record wakes the reader, so that a file is opened while its process has it. */
	TRY(perf_rings_open(&watch->rings, &online, RING_BYTES, 1));
	vector_for_each(ring, &watch->rings)
		TRY(perf_group_open(&watch->side_band, PERF_SCOPE_ALL, ring));
	return perf_group_enable(&watch->side_band);
}

struct error *watch_new(struct watch **result)
{
	OWNED(watch_free) struct watch *watch = calloc(1, sizeof(*watch));

	TRY_ALLOC(watch);
	TRY(targets_check(&(struct sampler_options){ 0 }));
	TRY(open_events(watch));
	*result = TAKE(watch);
	return NULL;
}

void watch_free(struct watch *watch)
{
	perf_group_close(&watch->side_band);
	perf_rings_close(&watch->rings);
	batch_deinit(&watch->early);
	free(watch);
}

/* Not the rings' own, which hang up when the thread that opened them exits. */
struct error *watch_list_fds(const struct watch *watch, id_list *fds)
{
	vector_for_each(fd, &watch->side_band.fds)
		TRY_ALLOC(vector_push(fds, *fd));
	return NULL;
}

/* The kernel tells of a loss only with its next record, which may never come. So it is asked. */
static struct error *report_lost_records(struct watch *watch, struct harvest *harvest)
{
	struct event event = { EVENT_LOSS, .time_ns = MIN(harvest->gap_ns, harvest->horizon_ns) };
	uint64_t lost;

	if (!harvest->gap_ns)
		return NULL;
	watch->told_lost_records += harvest->lost_records;
	lost = perf_group_count_lost(&watch->side_band);
	lost = MAX(lost, watch->told_lost_records);
	if (lost <= watch->reported_lost_records)
		return NULL;
	event.loss = (struct loss){ LOSS_RECORDS, lost - watch->reported_lost_records };
	watch->reported_lost_records = lost;
	return harvest_add(harvest, &event);
}

/* The processes of other PID namespaces have the id 0. */
static bool admits(struct watch *watch, const struct event *event)
{
	if (event->type == EVENT_FORK && event->pid && event->pid == event->tid)
		set_member(watch, event->pid,
			   watch->wants_all || is_member(watch, event->fork.parent_pid));
	return event->type == EVENT_LOSS || is_member(watch, event->pid);
}

struct error *watch_drain(struct watch *watch, struct batch *batch, uint64_t *now_ns)
{
	struct harvest harvest = { .ripe = batch, .early = &watch->early };
	struct batch empty = *batch;
	size_t kept = 0;

	*batch = watch->early;
	watch->early = empty;
	harvest.horizon_ns = *now_ns = clock_ns(CLOCK_MONOTONIC);
	vector_for_each(ring, &watch->rings)
		TRY(perf_ring_drain(ring, &harvest));
	TRY(report_lost_records(watch, &harvest));
	batch_sort(batch);
	vector_for_each(entry, &batch->entries) {
		if (admits(watch, entry->event))
			batch->entries.items[kept++] = *entry;
	}
	batch->entries.count = kept;
	return NULL;
}

struct error *watch_add(struct watch *watch, uint32_t pid, uint64_t now_ns, struct batch *batch)
{
	const struct sampler_options options = { .pids = { &pid, pid != WATCH_ALL },
						 .all_processes = pid == WATCH_ALL,
						 .inherit = true };
	CLEANUP(targets_deinit) struct targets targets = { 0 };

	TRY(targets_check(&options));
	TRY(targets_list(&targets, &options, NULL));
	watch->wants_all |= options.all_processes;
	vector_for_each(each, &targets.pids) {
		if (!is_member(watch, *each))
			TRY(proc_describe(*each, now_ns, batch));
		set_member(watch, *each, true);
	}
	return NULL;
}
