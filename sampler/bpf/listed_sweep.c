#include "sampler/bpf/listed_sweep.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "sampler/targets/proc.h"
#include "sampler/targets/targets.h"

/* So that the rings are drained in between. */
#define MAX_VISITS 512

/* A walk through a hash map starts again whenever its latest key is deleted. */
#define MAX_KEYS (4 * (size_t)WAITS_MAX_THREADS)

void listed_sweep_init(struct listed_sweep *sweep, const struct bpf_sampler_setup *setup,
		       const struct bpf_object *switches, const struct bpf_object *sleepers)
{
	*sweep = (struct listed_sweep){
		.setup = *setup,
		.program_fd =
			bpf_program__fd(bpf_object__find_program_by_name(sleepers, "sweep_writer")),
		.wanted_fd = bpf_object__find_map_fd_by_name(switches, "wanted"),
		.waiters_fd = bpf_object__find_map_fd_by_name(switches, "waiters"),
		.asleep_fd = bpf_object__find_map_fd_by_name(switches, "asleep"),
		.offered_fd = bpf_object__find_map_fd_by_name(sleepers, "offered"),
	};
}

void listed_sweep_deinit(struct listed_sweep *sweep)
{
	vector_deinit(&sweep->tasks);
}

static bool is_admitted(const struct listed_sweep *sweep, uint32_t tid, uint32_t pid)
{
	const enum sampler_filter filter = sweep->setup.filter;
	uint8_t yes;

	return (filter != SAMPLER_FILTER_PROCESSES && filter != SAMPLER_FILTER_THREADS) ||
	       !bpf_map_lookup_elem(sweep->wanted_fd,
				    filter == SAMPLER_FILTER_PROCESSES ? &pid : &tid, &yes);
}

/* A thread that /proc shows as running may be waiting for a CPU. If not, it is seen to leave. */
static uint32_t state_of(char letter)
{
	return letter == 'R' ? WAITS_PREEMPTED : letter == 'D' ? WAITS_DISK : WAITS_SLEEP;
}

static struct error *list_sleepers(const struct listed_sweep *sweep)
{
	CLEANUP(targets_deinit) struct targets targets = { 0 };

	TRY(targets_list(&targets, sweep->setup.options, sweep->setup.cgroup));
	map_for_each(thread, &targets.threads) {
		const uint32_t tid = thread->key;
		const struct thread_status status = proc_thread_status(tid);
		const uint32_t state = state_of(status.state);

		if (status.pid && is_admitted(sweep, tid, status.pid))
			bpf_map_update_elem(sweep->asleep_fd, &tid, &state, BPF_ANY);
	}
	return NULL;
}

static void forget_sleepers(const struct listed_sweep *sweep)
{
	uint32_t tid, next;

	for (int end = bpf_map_get_next_key(sweep->asleep_fd, NULL, &next); !end;) {
		tid = next;
		end = bpf_map_get_next_key(sweep->asleep_fd, &tid, &next);
		bpf_map_delete_elem(sweep->asleep_fd, &tid);
	}
}

struct error *listed_sweep_begin(struct listed_sweep *sweep, const struct waits_control *control,
				 const struct waits_config *config)
{
	uint64_t task = 0;

	sweep->tasks.count = 0;
	sweep->is_under_way = control->sweep != WAITS_SWEEP_START;
	if (!sweep->is_under_way)
		return config->lists_sleepers ? list_sleepers(sweep) : NULL;
	if (control->sweep == WAITS_SWEEP_END)
		forget_sleepers(sweep);
	while (sweep->tasks.count < MAX_KEYS &&
	       !bpf_map_get_next_key(sweep->waiters_fd, &task, &task))
		TRY_ALLOC(vector_push(&sweep->tasks, task));
	return NULL;
}

static struct error *take_offer(const struct listed_sweep *sweep, struct offers *offers,
				struct batch *batch, size_t *copied_bytes)
{
	static const struct waits_offer_slot empty;
	struct waits_offer_slot slot;
	const uint32_t key = 0;

	if (bpf_map_lookup_elem(sweep->offered_fd, &key, &slot) ||
	    bpf_map_update_elem(sweep->offered_fd, &key, &empty, BPF_ANY))
		return error_system(errno, "cannot look for threads that wait");
	return slot.offer.task ? offers_take_one(offers, &slot.offer, batch, copied_bytes) : NULL;
}

struct error *listed_sweep_step(struct listed_sweep *sweep, struct offers *offers,
				struct batch *batch)
{
	size_t copied_bytes = 0;

	if (offers)
		offers->pid = 0;
	for (int i = 0; sweep->tasks.count && i < MAX_VISITS && copied_bytes < OFFERS_STEP_BYTES;
	     i++) {
		LIBBPF_OPTS(bpf_test_run_opts, run,
			    .ctx_in = &sweep->tasks.items[sweep->tasks.count - 1],
			    .ctx_size_in = sizeof(uint64_t));

		if (bpf_prog_test_run_opts(sweep->program_fd, &run))
			return error_system(errno, "cannot look for threads that wait");
		/* The program asks to be run again once the rings have been drained. */
		if (run.retval)
			break;
		sweep->tasks.count--;
		if (offers)
			TRY(take_offer(sweep, offers, batch, &copied_bytes));
	}
	sweep->is_under_way = sweep->tasks.count != 0;
	return NULL;
}
