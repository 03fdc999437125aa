#include "sampler/ptrace/ptrace_sampler.h"

#include <errno.h>

#include "core/clock.h"
#include "sampler/ptrace/hold.h"
#include "sampler/ptrace/libunwind.h"
#include "sampler/ptrace/memory.h"
#include "sampler/targets/proc.h"

struct ptrace_sampler {
	const struct ptrace_options *options;
	uint32_t pid;
	struct batch *batch;
	struct header *header;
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
							  .pid = sampler->pid,
							  .tid = tid,
							  .time_ns = clock_ns(CLOCK_MONOTONIC),
							  .sample = sample });
}

static struct error *add_chain(struct ptrace_sampler *sampler, uint32_t tid)
{
	struct libunwind *libunwind = &sampler->libunwind;

	TRY(libunwind_walk(libunwind, tid, sampler->options->max_depth));
	return add_sample(sampler, tid,
			  (struct sample){ .user_chain = libunwind->addresses.items,
					   .user_depth = libunwind->addresses.count,
					   .chain_kind = CHAIN_UNWOUND,
					   .user_chain_end = libunwind->end });
}

static struct error *visit(void *context, uint32_t tid, bool is_stopped)
{
	struct ptrace_sampler *sampler = context;
	bool uses_libunwind = sampler->options->uses_libunwind;
	struct thread_landmarks landmarks = { 0 };
	struct snapshot snapshot = { 0 };

	if (!is_stopped && (uses_libunwind || !registers_read_blocked(tid, &snapshot))) {
		notes_add(sampler->options->notes,
			  "thread %u did not stop, so its stack is unknown", tid);
		return add_sample(sampler, tid,
				  (struct sample){ .user_chain_end = STACK_UNREADABLE });
	}
	if (is_stopped && !registers_read(tid, &snapshot, &landmarks))
		return NULL;
	sampler->header->pointer_auth_mask |= landmarks.pointer_auth_mask;
	if (uses_libunwind)
		return add_chain(sampler, tid);
	TRY(memory_copy_stacks(&sampler->memory, tid, &landmarks, &snapshot));
	return add_sample(sampler, tid, (struct sample){ .snapshot = &snapshot });
}

struct error *ptrace_sample(const struct ptrace_options *options, struct batch *batch,
			    struct header *header)
{
	CLEANUP(sampler_deinit)
	struct ptrace_sampler sampler = { .options = options,
					  .pid = proc_thread_status(options->pid).pid,
					  .batch = batch,
					  .header = header };
	CLEANUP(vector_deinit) id_list tids = { 0 };

	if (!sampler.pid)
		return error_new(ESRCH, "no process has the id %u: find it with pgrep or ps",
				 options->pid);
	*header = (struct header){ .format = "",
				   .arch = ARCH_HOST,
				   .recorder = "",
				   .backend = "ptrace",
				   .hostname = "",
				   .kernel_release = "",
				   .command_line = "" };
	/* Later threads are left out: a busy process might never run out of them. */
	TRY(proc_list_threads(sampler.pid, &tids));
	TRY(proc_describe(sampler.pid, 0, batch));
	vector_for_each(tid, &tids) {
		/* The id of a thread that has exited may be another process's by now. */
		if (proc_thread_status(*tid).pid == sampler.pid)
			TRY(hold_thread(*tid, visit, &sampler));
	}
	if (!sampler.sample_count)
		return error_new(ESRCH, "process %u has exited", sampler.pid);
	return NULL;
}
