#include "sampler/watch.h"

#include "sampler/perf/side_band.h"
#include "sampler/targets/proc.h"
#include "sampler/targets/targets.h"

/* PID_MAX_LIMIT in the kernel. */
#define PID_LIMIT (1U << 22)

struct watch {
	perf_rings rings;
	struct side_band side_band;
	struct batch early; /* what belongs in the next batch */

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
	CLEANUP(vector_deinit) id_list online = { 0 };

	watch->side_band = side_band_new();
	TRY(proc_list_online_cpus(&online));
	/* Each record wakes the reader, so that a file is opened while its process has it. */
	TRY(perf_rings_open(&watch->rings, &online, SIDE_BAND_RING_BYTES, 1));
	vector_for_each(ring, &watch->rings)
		TRY(perf_group_open(&watch->side_band.events, PERF_SCOPE_ALL, ring));
	return perf_group_switch(&watch->side_band.events, true);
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
	perf_group_close(&watch->side_band.events);
	perf_rings_close(&watch->rings);
	batch_deinit(&watch->early);
	free(watch);
}

/* The rings' own descriptors would hang up when the thread that opened them exits. */
struct error *watch_list_fds(const struct watch *watch, poll_list *fds)
{
	vector_for_each(event, &watch->side_band.events.events)
		TRY_ALLOC(vector_push(fds, (struct pollfd){ event->fd, POLLIN }));
	return NULL;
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
	struct drain_round round = drain_round_begin(batch, &watch->early);
	size_t kept = 0;

	*now_ns = round.horizon_ns;
	TRY(side_band_drain(&watch->side_band, &watch->rings, &round));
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
