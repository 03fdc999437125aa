#include "sampler/perf/perf_sampler.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "bpf/waits.h"
#include "formats/perf_record.h"
#include "formats/perf_sample.h"
#include "sampler/targets/proc.h"

/* A record's size has 16 bits. The kernel takes the room for the other fields out of this. */
#define MAX_STACK_BYTES 65528

struct error *perf_sampler_init(struct perf_sampler *sampler, const struct sampler_options *options)
{
	*sampler = (struct perf_sampler){
		.stack_bytes = MIN(align_up(options->stack_bytes, 8), MAX_STACK_BYTES),
		.max_depth = proc_read_number("/proc/sys/kernel/perf_event_max_stack",
					      PERF_MAX_STACK_DEPTH),
	};
	if (options->ring_bytes && options->ring_bytes < 2 * (size_t)sampler->stack_bytes)
		return error_new(EINVAL,
				 "a buffer of %zu KiB is too small for the stacks: raise -m",
				 options->ring_bytes / KIB);
	return NULL;
}

void perf_sampler_deinit(struct perf_sampler *sampler)
{
	perf_rings_close(&sampler->rings);
	vector_deinit(&sampler->attrs);
	map_deinit(&sampler->triggers);
}

struct error *perf_sampler_add(struct perf_sampler *sampler, struct perf_event_attr *attr)
{
	attr->sample_type |=
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN;
	/* With PERF_SAMPLE_PERIOD, a software event of a fixed period would sample every hit. */
	if (attr->freq)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (sampler->stack_bytes) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = perf_sample_register_mask(ARCH_HOST);
		attr->sample_stack_user = sampler->stack_bytes;
		attr->exclude_callchain_user = true;
	} else if (ARCH_HOST == ARCH_ARM64) {
		/* Only the link register knows who has called a leaf. */
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = BIT(ARM64_LR);
	}
	if (attr->context_switch)
		sampler->wait_trigger = sampler->attrs.count;
	TRY_ALLOC(vector_push(&sampler->attrs, *attr));
	return NULL;
}

struct error *perf_sampler_identify(struct perf_sampler *sampler, int fd, uint32_t trigger)
{
	uint64_t id;

	if (ioctl(fd, PERF_EVENT_IOC_ID, &id))
		return error_system(errno, "cannot get the id of a perf event");
	TRY_ALLOC(map_set_number(&sampler->triggers, id, trigger + 1));
	return NULL;
}

static struct error *take_sample(const struct perf_sampler *sampler, struct cursor record,
				 uint64_t id, struct drain_round *round)
{
	uint32_t number = map_get_number(&sampler->triggers, id);
	struct perf_sample decoded;
	struct sample *sample = &decoded.event.sample;

	if (!number ||
	    !perf_sample_decode(record, &sampler->attrs.items[number - 1], ARCH_HOST, &decoded))
		return drain_round_add_loss(round, LOSS_SAMPLES, 1);
	sample->trigger = number - 1;
	if (sample->user_depth && sample->kernel_depth + sample->user_depth >= sampler->max_depth)
		sample->user_chain_end = STACK_DEPTH_LIMIT;
	return drain_round_add(round, &decoded.event);
}

/* Every trigger ends its other records with the same fields, and only samples can be lost here. */
static struct error *take_other(struct perf_sampler *sampler, struct cursor record,
				struct drain_round *round)
{
	struct event event;

	if (!perf_ring_decode(record, &sampler->attrs.items[0], &event) || event.type != EVENT_LOSS)
		return NULL;
	if (event.loss.kind == LOSS_RECORDS) {
		event.loss.kind = LOSS_SAMPLES;
		sampler->reported_lost += event.loss.count;
	}
	return drain_round_add(round, &event);
}

/* A wait begins with a sample of the context switch. These records tell the rest of it. */
static struct error *take_switch(const struct perf_sampler *sampler, struct cursor record,
				 struct drain_round *round)
{
	struct waits_note note = { 0 };
	struct event event;

	perf_record_decode(record, &sampler->attrs.items[sampler->wait_trigger], &event);
	if (event.context_switch.kind == SWITCH_OUT)
		return NULL;
	note.part = event.context_switch.kind == SWITCH_IN ? WAITS_RESUMPTION : WAITS_PREEMPTION;
	note.tid = event.tid;
	event.type = EVENT_SAMPLE;
	event.sample = (struct sample){ .trigger = sampler->wait_trigger,
					.payload = (const uint8_t *)&note,
					.payload_size = sizeof(note) };
	return drain_round_add(round, &event);
}

static struct error *take_record(void *sampler, struct cursor record, struct drain_round *round)
{
	struct perf_event_header header;
	struct cursor start = record;

	cursor_copy(&start, &header, sizeof(header));
	if (header.type == PERF_RECORD_SAMPLE)
		return take_sample(sampler, record, cursor_u64(&start), round);
	if (header.type == PERF_RECORD_SWITCH || header.type == PERF_RECORD_SWITCH_CPU_WIDE)
		return take_switch(sampler, record, round);
	return take_other(sampler, record, round);
}

struct error *perf_sampler_drain(struct perf_sampler *sampler, struct drain_round *round)
{
	uint64_t untold;

	vector_for_each(ring, &sampler->rings)
		TRY(perf_ring_read(ring, take_record, sampler, round));
	/* The kernel tells of a loss only with its next record, which may never come. */
	untold = excess(sampler->total_lost, sampler->reported_lost);
	sampler->reported_lost += untold;
	return drain_round_add_loss(round, LOSS_SAMPLES, untold);
}
