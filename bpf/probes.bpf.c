// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The programs that sample the hits of tracepoints and probes. */
#include <linux/bpf.h>

#include "bpf/common.bpf.h"
#include "bpf/hits.bpf.h"
#include "bpf/payloads.bpf.h"

enum source {
	TRACEPOINT,
	KPROBE,
	UPROBE
};

struct hit {
	const struct probe_site *site;
	enum source source;
	__u64 period;
	__u32 fields_size; /* of a tracepoint */
};

/*
 * At its first instruction a function has no frame yet, so a walk of frame pointers misses its
 * caller. These two write the chain anew, with it.
 */
static __always_inline void add_kernel_caller(void *context, struct dwprof_writer *writer,
					      struct dwprof_part *chain)
{
	const __u32 room = DWPROF_MAX_KERNEL_DEPTH * sizeof(__u64);
	__u64 *from = dwprof_slice(writer, chain->offset, room);
	__u64 *to = dwprof_slice(writer, writer->offset, room);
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
	const __u64 *leaf = dwprof_slice(writer, chain->offset, sizeof(*leaf));

	if (leaf && chain->size && *leaf - site->iterator_start < site->iterator_size) {
		chain->offset += sizeof(*leaf);
		chain->size -= sizeof(*leaf);
	}
}

/* Where a call leaves its return address in a register, the unwinder takes it from there. */
static __always_inline int misses_user_caller(const struct hit *hit)
{
	return DWPROF_CALL_PUSHES && hit->source == UPROBE && !config.stack_bytes &&
	       hit->site->is_entry;
}

static __always_inline __u32 plan_hit(struct dwprof_request *request, struct dwprof_job *job,
				      __u32 size)
{
	const struct hit *hit = request->argument;

	if (hit->fields_size > PAYLOAD_USUAL_SIZE)
		size += PAYLOAD_MAX_SIZE;
	if (misses_user_caller(hit))
		size += job->writer.left * sizeof(__u64);
	return size;
}

static __always_inline void finish_hit(const struct dwprof_request *request, struct dwprof_job *job,
				       struct dwprof_record *record)
{
	const struct hit *hit = request->argument;
	const struct probe_site *site = hit->site;
	struct dwprof_writer *writer = &job->writer;
	struct dwprof_part *payload = &record->payload;
	void *context = request->context;

	record->trigger = site->trigger;
	record->period = hit->period;
	if (hit->source == TRACEPOINT)
		drop_iterator(writer, site, &record->kernel_chain);
	if (hit->source == KPROBE)
		add_kernel_caller(context, writer, &record->kernel_chain);
	if (misses_user_caller(hit))
		add_user_caller(job, &record->user_chain);
	dwprof_forget(&writer->offset);
	dwprof_forget(&writer->left);
	payload->offset = writer->offset;
	if (hit->source == TRACEPOINT)
		payload->size = payload_of_tracepoint(context, writer, site, hit->fields_size);
	else if (hit->source == KPROBE)
		payload->size = payload_of_probe(writer, site, bpf_get_func_ip(context));
	else
		payload->size = payload_of_uprobe(context, writer, site);
}

static __always_inline int take_hit(void *context, enum source source)
{
	struct hit hit = { .site = hit_site(context), .source = source };
	void *ring = ring_of_this_cpu();
	struct dwprof_request request;
	__u64 period;

	if (!hit.site || !ring || !filter_admits_to_the_end(&config) || !is_visible())
		return PASS_ON;
	period = hit_weigh(hit.site);
	dwprof_forget(&period);
	if (!period)
		return PASS_ON;
	hit.period = period;
	if (source == TRACEPOINT)
		hit.fields_size = tracepoint_size(context, hit.site);
	request = usual_request(context, ring, &hit);
	count(dwprof_write_sample(&request, plan_hit, finish_hit));
	return PASS_ON;
}

WRITER_PROGRAM("tracepoint", take_tracepoint, void *context)
{
	return take_hit(context, TRACEPOINT);
}

WRITER_PROGRAM("kprobe", take_kprobe, void *context)
{
	return take_hit(context, KPROBE);
}

WRITER_PROGRAM("uprobe", take_uprobe, void *context)
{
	return take_hit(context, UPROBE);
}
