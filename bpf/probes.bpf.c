// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The programs that sample the hits of tracepoints and probes. */
#include <linux/bpf.h>

#include "bpf/common.bpf.h"
#include "bpf/hits.bpf.h"
#include "bpf/payloads.bpf.h"

/* A hit that these programs answered with 0 would be hidden from everyone else's perf events. */
#define PASS_ON 1

enum source {
	TRACEPOINT,
	KPROBE,
	UPROBE
};

/*
 * At its first instruction a function has no frame yet, so a walk of frame pointers misses its
 * caller. These two write the chain anew, with it.
 */
static __always_inline void add_kernel_caller(void *context, struct dwprof_writer *writer,
					      struct dwprof_part *chain)
{
	const __u32 room = DWPROF_MAX_KERNEL_DEPTH * sizeof(__u64);
	__u64 *from = bpf_dynptr_data(&writer->memory, chain->offset, room);
	__u64 *to = bpf_dynptr_data(&writer->memory, writer->offset, room);
	__u64 caller = dwprof_kernel_caller(context);

	if (!from || !to || !chain->size || (chain->size > sizeof(caller) && from[1] == caller))
		return;
	to[0] = from[0];
	to[1] = caller;
	bpf_probe_read_kernel(to + 2, room - 2 * sizeof(*to), from + 1);
	chain->offset = writer->offset;
	if (chain->size < room)
		chain->size += sizeof(caller);
	writer->offset += chain->size;
}

static __always_inline void add_user_caller(struct dwprof_job *job, struct dwprof_part *chain)
{
	struct dwprof_writer *writer = &job->writer;
	__u64 caller = dwprof_word(writer->task, job->registers.sp);

	*chain = (struct dwprof_part){ writer->offset, chain->size + sizeof(caller) };
	writer->address = job->registers.fp;
	dwprof_write_address(writer, job->registers.pc);
	dwprof_write_address(writer, dwprof_true_return(writer->task, job->registers.sp, caller));
	bpf_loop(writer->left, dwprof_copy_frame, writer, 0);
}

static __always_inline void drop_iterator(struct dwprof_writer *writer,
					  const struct probe_site *site, struct dwprof_part *chain)
{
	const __u64 *leaf = bpf_dynptr_data(&writer->memory, chain->offset, sizeof(*leaf));

	if (leaf && chain->size && *leaf - site->iterator_start < site->iterator_size) {
		chain->offset += sizeof(*leaf);
		chain->size -= sizeof(*leaf);
	}
}

static __always_inline void add_payload(void *context, struct dwprof_writer *writer,
					const struct probe_site *site, enum source source,
					__u32 fields_size, struct dwprof_part *payload)
{
	payload->offset = writer->offset;
	if (source == TRACEPOINT)
		payload->size = payload_of_tracepoint(context, writer, site, fields_size);
	else if (source == KPROBE)
		payload->size = payload_of_probe(writer, site, bpf_get_func_ip(context));
	else
		payload->size = payload_of_uprobe(context, writer, site);
}

/* Where a call leaves its return address in a register, the unwinder takes it from there. */
static __always_inline int misses_user_caller(const struct probe_site *site, enum source source)
{
	return DWPROF_CALL_PUSHES && source == UPROBE && !config.stack_bytes && site->is_entry;
}

static __always_inline enum dwprof_capture_result
capture(void *context, void *ring, const struct probe_site *site, enum source source, __u64 period)
{
	const __u32 fields_size = source == TRACEPOINT ? tracepoint_size(context, site) : 0;
	const struct dwprof_capture_options options = capture_options(period);
	struct task_struct___dwprof *task = (void *)bpf_get_current_task_btf();
	struct dwprof_job job = { .writer.task = task,
				  .has_user_stack = dwprof_has_user_stack(task) };
	__u32 max_bytes = dwprof_allowed_bytes(ring, &options);
	__u32 size = dwprof_measure(&job, &options, max_bytes);
	struct bpf_dynptr *memory = &job.writer.memory;
	struct dwprof_record *record;

	if (fields_size > PAYLOAD_USUAL_SIZE)
		size += PAYLOAD_MAX_SIZE;
	if (misses_user_caller(site, source))
		size += job.writer.left * sizeof(__u64);
	bpf_ringbuf_reserve_dynptr(ring, size, 0, memory);
	record = bpf_dynptr_data(memory, 0, sizeof(*record));
	if (!record) {
		bpf_ringbuf_discard_dynptr(memory, BPF_RB_NO_WAKEUP);
		return DWPROF_RING_FULL;
	}
	dwprof_begin_record(record, task, &options, bpf_ktime_get_ns());
	record->trigger = site->trigger;
	dwprof_fill(context, &job, &options, record);
	if (source == TRACEPOINT)
		drop_iterator(&job.writer, site, &record->kernel_chain);
	if (source == KPROBE)
		add_kernel_caller(context, &job.writer, &record->kernel_chain);
	if (misses_user_caller(site, source))
		add_user_caller(&job, &record->user_chain);
	dwprof_forget(&job.writer.offset);
	dwprof_forget(&job.writer.left);
	add_payload(context, &job.writer, site, source, fields_size, &record->payload);
	bpf_ringbuf_submit_dynptr(memory, dwprof_wakeup_flags(ring, options.wakeup_bytes));
	return dwprof_is_shortened(&job, &options, max_bytes) ? DWPROF_SHORTENED : DWPROF_CAPTURED;
}

static __always_inline int take_hit(void *context, enum source source)
{
	const struct probe_site *site = hit_site(context);
	void *ring = ring_of_this_cpu();
	__u64 period;

	if (!site || !ring || !filter_admits_to_the_end(&config) ||
	    !dwprof_task_id((void *)bpf_get_current_task(), config.pid_namespace))
		return PASS_ON;
	period = hit_weigh(site);
	dwprof_forget(&period);
	if (period)
		count(capture(context, ring, site, source, period));
	return PASS_ON;
}

SEC("tracepoint")
int take_tracepoint(void *context)
{
	return take_hit(context, TRACEPOINT);
}

SEC("kprobe")
int take_kprobe(void *context)
{
	return take_hit(context, KPROBE);
}

SEC("uprobe")
int take_uprobe(void *context)
{
	return take_hit(context, UPROBE);
}
