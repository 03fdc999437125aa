#include "sampler/probes/bpf_calls.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <poll.h>

#include "core/map.h"
#include "sampler/targets/proc.h"

#define MAX_OPEN_CALLS 65536
#define MAX_THREADS_IN_ALLOCATOR 16384
#define MAX_WATCHED_BLOCKS 262144

/* Room for more frees than the rings of samples have for their blocks. */
#define FREES_RING_BYTES (8 * MIB)

#define SWEEP_INTERVAL_NS (10 * NS_PER_S)
#define MAX_RETURN_WAIT_MS 100

/* Whether a probe of this @kind has a site with one of the @roles. */
static bool has_role(const probe_list *probes, enum probe_kind kind, uint32_t roles)
{
	vector_for_each(probe, probes) {
		vector_for_each(place, &probe->places) {
			if (probe->kind == kind && place->site.roles & roles)
				return true;
		}
	}
	return false;
}

static bool set_size(struct bpf_object *object, const char *map, uint32_t size)
{
	return !bpf_map__set_max_entries(bpf_object__find_map_by_name(object, map), size);
}

bool bpf_calls_size_maps(struct bpf_object *object, const probe_list *probes, size_t ring_bytes)
{
	const bool has_allocator = has_role(probes, PROBE_HEAP, CALL_BEGINS);

	if (has_role(probes, PROBE_HEAP, UINT32_MAX) &&
	    !set_size(object, "heap_frees", ring_bytes ?: FREES_RING_BYTES))
		return false;
	if (has_allocator && !(set_size(object, "heap_blocks", MAX_WATCHED_BLOCKS) &&
			       set_size(object, "heap_latest", MAX_THREADS_IN_ALLOCATOR)))
		return false;
	return !(has_allocator || has_role(probes, PROBE_DURATION, CALL_BEGINS)) ||
	       set_size(object, "open_calls", MAX_OPEN_CALLS);
}

/* A negative result makes libbpf stop, after this record. */
static int take_free(void *context, void *bytes, size_t size)
{
	const struct heap_free *record = bytes;
	struct bpf_calls *calls = context;

	if (!calls->stopped_ns || record->time_ns <= calls->stopped_ns)
		calls->error = drain_round_add(
			calls->round, &(struct event){ EVENT_FREE, record->pid, record->tid,
						       record->time_ns, .block = record->id });
	/* A record of another CPU, from before the horizon, may come after this one. */
	return calls->error || record->time_ns > calls->round->horizon_ns + NS_PER_MS ? -1 : 0;
}

struct error *bpf_calls_init(struct bpf_calls *calls, struct bpf_object *object,
			     const probe_list *probes)
{
	if (has_role(probes, PROBE_DURATION, UINT32_MAX))
		calls->object = object;
	if (!has_role(probes, PROBE_HEAP, UINT32_MAX))
		return NULL;
	calls->object = object;
	calls->frees = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "heap_frees"),
					take_free, calls, NULL);
	return calls->frees ? NULL : error_system(errno, "cannot map a BPF ring buffer");
}

void bpf_calls_deinit(struct bpf_calls *calls)
{
	ring_buffer__free(calls->frees);
	*calls = (struct bpf_calls){ 0 };
}

static bool read_counters(const struct bpf_calls *calls, struct call_counters *counters)
{
	const uint32_t key = 0;

	return !bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(calls->object, "call_counters"),
				    &key, counters);
}

/* A busy target is mostly within its allocator, and those calls are about to return. */
void bpf_calls_stop(struct bpf_calls *calls)
{
	struct call_counters counters;

	if (!calls->object || calls->stopped_ns)
		return;
	calls->stopped_ns = clock_ns(CLOCK_MONOTONIC);
	for (unsigned waited_ms = 0; waited_ms < MAX_RETURN_WAIT_MS &&
				     read_counters(calls, &counters) && counters.allocating;
	     waited_ms++)
		poll(NULL, 0, 1);
}

/* Nobody frees the blocks of a process that has ended, and they would fill the map. */
static struct error *sweep_blocks(struct bpf_calls *calls)
{
	enum {
		ENDED = 1,
		ALIVE
	};
	const int fd = bpf_object__find_map_fd_by_name(calls->object, "heap_blocks");
	CLEANUP(map_deinit) struct map states = { 0 };
	CLEANUP(vector_deinit) VECTOR(struct call_block) stale = { 0 };
	struct call_block block;

	/* After a block that has just been freed, the kernel starts again from the first. */
	for (size_t i = 0;
	     i < MAX_WATCHED_BLOCKS && !bpf_map_get_next_key(fd, i ? &block : NULL, &block); i++) {
		uint64_t state = map_get_number(&states, block.pid)
					 ?: (proc_is_alive(block.pid) ? ALIVE : ENDED);

		TRY_ALLOC(map_set_number(&states, block.pid, state) &&
			  (state == ALIVE || vector_push(&stale, block)));
	}
	vector_for_each(each, &stale)
		calls->swept_blocks += !bpf_map_delete_elem(fd, each);
	return NULL;
}

/* Until the end, calls are under way that will yet return. */
static struct error *report_losses(struct bpf_calls *calls, const struct call_counters *counters)
{
	struct call_counters *reported = &calls->reported;

	TRY(drain_round_add_loss(calls->round, LOSS_FREES,
				 counters->lost_frees - reported->lost_frees));
	reported->lost_frees = counters->lost_frees;
	if (!calls->stopped_ns)
		return NULL;
	TRY(drain_round_add_loss(calls->round, LOSS_FREES,
				 excess(counters->resizing, reported->resizing)));
	TRY(drain_round_add_loss(calls->round, LOSS_RETURNS,
				 excess(counters->timing + counters->allocating,
					reported->timing + reported->allocating)));
	*reported = *counters;
	return NULL;
}

struct error *bpf_calls_drain(struct bpf_calls *calls, struct drain_round *round)
{
	struct call_counters counters;

	if (!calls->object)
		return NULL;
	calls->round = round;
	if (calls->frees)
		ring_buffer__consume(calls->frees);
	TRY(TAKE(calls->error));
	if (!read_counters(calls, &counters))
		return error_system(errno, "cannot read the BPF program's counters");
	if (counters.watched_blocks - calls->swept_blocks > MAX_WATCHED_BLOCKS / 2 &&
	    round->horizon_ns > calls->swept_ns + SWEEP_INTERVAL_NS) {
		calls->swept_ns = round->horizon_ns;
		TRY(sweep_blocks(calls));
	}
	return report_losses(calls, &counters);
}
