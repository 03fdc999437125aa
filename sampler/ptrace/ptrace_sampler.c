#include "sampler/ptrace/ptrace_sampler.h"

#include <errno.h>

#include "core/clock.h"
#include "sampler/ptrace/hold.h"
#include "sampler/ptrace/libunwind.h"

struct ptrace_sampler {
	struct ptrace_target *target;
	struct batch *batch;
	struct memory memory;
	struct libunwind libunwind;
	size_t sample_count;
};

static void sampler_deinit(struct ptrace_sampler *sampler)
{
	memory_deinit(&sampler->memory);
	libunwind_deinit(&sampler->libunwind);
}

static struct error *add_sample(struct ptrace_sampler *sampler, uint32_t tid, struct sample sample)
{
	sampler->sample_count++;
	return batch_add(sampler->batch, &(struct event){ .type = EVENT_SAMPLE,
							  .pid = sampler->target->pid,
							  .tid = tid,
							  .time_ns = clock_ns(CLOCK_MONOTONIC),
							  .sample = sample });
}

static struct error *add_chain(struct ptrace_sampler *sampler, uint32_t tid)
{
	struct libunwind *libunwind = &sampler->libunwind;

	TRY(libunwind_walk(libunwind, tid, sampler->target->options->max_depth));
	return add_sample(sampler, tid,
			  (struct sample){ .user_chain = libunwind->addresses.items,
					   .user_depth = libunwind->addresses.count,
					   .chain_kind = CHAIN_UNWOUND,
					   .user_chain_end = libunwind->end });
}

static struct error *visit(void *context, uint32_t tid, bool is_stopped)
{
	struct ptrace_sampler *sampler = context;
	struct ptrace_target *target = sampler->target;
	bool uses_libunwind = target->options->uses_libunwind;
	struct thread_landmarks landmarks = { 0 };
	struct snapshot snapshot = { 0 };
	struct sample sample = { .snapshot = &snapshot };

	if (!is_stopped && (uses_libunwind || !registers_read_blocked(tid, &snapshot))) {
		notes_add(target->options->notes, "thread %u did not stop, so its stack is unknown",
			  tid);
		return add_sample(sampler, tid,
				  (struct sample){ .user_chain_end = STACK_UNREADABLE });
	}
	if (is_stopped && !registers_read(tid, &snapshot, &landmarks))
		return NULL;
	target->header.pointer_auth_mask |= landmarks.pointer_auth_mask;
	if (uses_libunwind)
		return add_chain(sampler, tid);
	TRY(memory_copy_stacks(&sampler->memory, tid, &landmarks, &snapshot));
	TRY(memory_add_calls(&sampler->memory, tid, &landmarks, target->run_walker,
			     &target->walkers, &sample));
	return add_sample(sampler, tid, sample);
}

struct error *ptrace_describe(struct ptrace_target *target, struct batch *batch)
{
	target->pid = proc_thread_status(target->options->pid).pid;
	if (!target->pid)
		return error_new(ESRCH, "no process has the id %u: find it with pgrep or ps",
				 target->options->pid);
	target->header = (struct header){ .format = "",
					  .arch = ARCH_HOST,
					  .recorder = "",
					  .backend = "ptrace",
					  .hostname = "",
					  .kernel_release = "",
					  .command_line = "" };
	/* Later threads are left out: a busy process might never run out of them. */
	TRY(proc_list_threads(target->pid, &target->tids));
	return proc_describe(target->pid, 0, batch);
}

struct error *ptrace_sample(struct ptrace_target *target, struct batch *batch)
{
	CLEANUP(sampler_deinit) struct ptrace_sampler sampler = { target, batch };

	vector_for_each(tid, &target->tids) {
		/* The id of a thread that has exited may be another process's by now. */
		if (proc_thread_status(*tid).pid == target->pid)
			TRY(hold_thread(*tid, visit, &sampler));
	}
	if (!sampler.sample_count)
		return error_new(ESRCH, "process %u has exited", target->pid);
	return NULL;
}

void ptrace_target_deinit(struct ptrace_target *target)
{
	vector_deinit(&target->tids);
	vector_deinit(&target->walkers);
}
