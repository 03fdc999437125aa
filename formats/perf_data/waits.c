#include "formats/perf_data/waits.h"

struct error *perf_waits_follow(struct perf_waits *waits, const struct event *event)
{
	if (event->pid &&
	    (event->type == EVENT_FORK || event->type == EVENT_COMM || event->type == EVENT_EXEC))
		TRY_ALLOC(map_set_number(&waits->pids, event->tid, event->pid));
	return NULL;
}

/* perf writes the pid first, but its BPF program, as of 7.2, writes the tid first. */
static void decode_thread(const struct perf_waits *waits, struct cursor *raw, struct event *event)
{
	uint32_t first = cursor_u32(raw), second = cursor_u32(raw);
	bool is_tid_first = second && map_get_number(&waits->pids, first) == second;

	event->pid = is_tid_first ? second : first;
	event->tid = is_tid_first ? first : second;
}

/* The layout is in off_cpu_write() of tools/perf/util/bpf_off_cpu.c in Linux. */
struct error *perf_waits_decode(struct perf_waits *waits, struct perf_sample *decoded,
				bool *is_damaged)
{
	struct sample *sample = &decoded->event.sample;
	struct cursor raw = cursor_over(sample->payload, sample->payload_size);

	decode_thread(waits, &raw, &decoded->event);
	sample->period = cursor_u64(&raw);
	waits->chain.count = 0;
	for (uint64_t count = cursor_u64(&raw); count && !raw.failed; count--) {
		uint64_t word = cursor_u64(&raw);

		TRY_ALLOC(word >= PERF_CONTEXT_MAX || vector_push(&waits->chain, word));
	}
	decoded->cgroup_id = cursor_u64(&raw);
	*is_damaged = raw.failed;

	/* The sample's own address is in the scheduler, or 0. */
	decoded->address = 0;
	sample->kernel_depth = sample->payload_size = 0;
	sample->user_chain = waits->chain.items;
	sample->user_depth = waits->chain.count;
	sample->user_chain_end = STACK_NO_RULE;
	return NULL;
}

void perf_waits_deinit(struct perf_waits *waits)
{
	map_deinit(&waits->pids);
	vector_deinit(&waits->chain);
}
