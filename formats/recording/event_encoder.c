#include "formats/recording/event_encoder.h"

#include <errno.h>

static struct error *end(struct event_encoder *encoder)
{
	chunk_writer_end(encoder->interner.chunks, LANE_EVENTS);
	TRY_ALLOC(!encoder->interner.failed);
	return NULL;
}

static void add_difference(struct buffer *to, uint64_t value, uint64_t *last)
{
	buffer_zigzag(to, (int64_t)(value - *last));
	*last = value;
}

/* Opens the record of any event but a sample. */
static struct buffer *begin_event(struct event_encoder *encoder, enum record_type type,
				  const struct event *event)
{
	struct buffer *to = chunk_writer_begin(encoder->interner.chunks, LANE_EVENTS, type);

	add_difference(to, event->time_ns, &encoder->context.time_ns);
	buffer_zigzag(to, (int32_t)(event->pid - encoder->context.pid));
	buffer_zigzag(to, (int32_t)(event->tid - event->pid));
	encoder->context.pid = event->pid;
	return to;
}

static void add_addresses(struct buffer *to, const uint64_t *addresses, uint32_t count)
{
	buffer_varint(to, count);
	buffer_add(to, addresses, count * sizeof(*addresses));
}

static void add_range_bytes(struct buffer *to, const struct snapshot_range *range)
{
	uint8_t *room;

	buffer_varint(to, range->size);
	room = buffer_room(to, range->size);
	if (!room)
		return;
	snapshot_range_read(range, 0, room, range->size);
	to->size += range->size;
}

static void add_registers(struct buffer *to, struct snapshot snapshot)
{
	snapshot_widen_registers(&snapshot);
	snapshot.known_registers &= BIT(ARCH_REGISTER_COUNT) - 1;
	buffer_varint(to, snapshot.known_registers);
	for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++) {
		if (snapshot.known_registers & BIT(i))
			buffer_u64(to, snapshot.registers[i]);
	}
}

static void add_snapshot(struct buffer *to, const struct snapshot *snapshot)
{
	buffer_varint(to, snapshot->arch);
	add_registers(to, *snapshot);
	buffer_varint(to, snapshot->live_bytes);
	buffer_varint(to, snapshot->range_count);
	for (size_t i = 0; i < snapshot->range_count; i++) {
		const struct snapshot_range *range = &snapshot->ranges[i];

		buffer_varint(to, range->address);
		add_range_bytes(to, range);
		chunk_writer_bytes(to, range->missing,
				   range->missing ? snapshot_range_pages(range) : 0);
	}
}

/* The flags of the fields that do not depend on earlier samples. */
static unsigned capture_flags(const struct event_encoder *encoder, const struct sample *sample)
{
	unsigned flags = sample->payload_size ? SAMPLE_HAS_PAYLOAD : 0;

	if (sample->stack.end != STACK_ROOT || sample->stack.needed_bytes)
		flags |= SAMPLE_HAS_END;
	if (sample->wait_state)
		flags |= SAMPLE_HAS_WAIT_STATE;
	if (sample->length_ns || sample->goes_on)
		flags |= SAMPLE_HAS_LENGTH;
	if (sample->lock.address)
		flags |= SAMPLE_HAS_LOCK;
	if (!encoder->raw_stacks)
		return flags;
	if (sample->kernel_depth || sample->user_depth || sample->user_chain_end != STACK_ROOT)
		flags |= SAMPLE_HAS_ADDRESSES;
	if (sample->calls_size || sample->memory_log_size)
		flags |= SAMPLE_HAS_RUNTIME_DATA;
	return flags | (sample->snapshot ? SAMPLE_HAS_SNAPSHOT : 0);
}

static void add_capture(struct buffer *to, const struct sample *sample, unsigned flags)
{
	if (flags & SAMPLE_HAS_END) {
		buffer_varint(to, sample->stack.end);
		buffer_varint(to, sample->stack.needed_bytes);
	}
	if (flags & SAMPLE_HAS_PAYLOAD)
		chunk_writer_bytes(to, sample->payload, sample->payload_size);
	if (flags & SAMPLE_HAS_ADDRESSES) {
		add_addresses(to, sample->kernel_chain, sample->kernel_depth);
		add_addresses(to, sample->user_chain, sample->user_depth);
		buffer_varint(to, sample->user_chain_end);
	}
	if (flags & SAMPLE_HAS_SNAPSHOT)
		add_snapshot(to, sample->snapshot);
	if (flags & SAMPLE_HAS_WAIT_STATE)
		buffer_varint(to, sample->wait_state);
	if (flags & SAMPLE_HAS_RUNTIME_DATA) {
		chunk_writer_bytes(to, sample->calls, sample->calls_size);
		chunk_writer_bytes(to, sample->memory_log, sample->memory_log_size);
	}
}

static void add_wait(struct interner *interner, struct buffer *to, const struct sample *sample,
		     unsigned flags)
{
	if (flags & SAMPLE_HAS_LENGTH) {
		buffer_varint(to, sample->length_ns);
		buffer_varint(to, sample->goes_on);
	}
	if (flags & SAMPLE_HAS_LOCK) {
		buffer_varint(to, sample->lock.address);
		buffer_varint(to, interner_symbol(interner, sample->lock.symbol));
		buffer_varint(to, sample->lock.offset);
	}
}

static struct error *check_sample(const struct event_encoder *encoder, const struct sample *sample)
{
	if (sample->trigger >= encoder->periods.count)
		return error_new(EINVAL, "cannot record a sample of the undescribed event %u",
				 sample->trigger);
	if (!sample->has_stack)
		return error_new(EINVAL, "cannot record a sample that has no stack");
	if (sample->stack.depth > STACK_MAX_DEPTH || sample->kernel_depth > STACK_MAX_DEPTH ||
	    sample->user_depth > STACK_MAX_DEPTH)
		return error_new(EINVAL, "cannot record a stack of more than %d frames",
				 STACK_MAX_DEPTH);
	return NULL;
}

static struct error *add_sample(struct event_encoder *encoder, const struct event *event)
{
	const struct sample *sample = &event->sample;
	struct event_context *context = &encoder->context;
	unsigned flags = capture_flags(encoder, sample);
	struct interned_thread *thread;
	struct buffer *to;
	uint64_t *period;
	uint32_t chain;
	bool is_new;

	TRY(check_sample(encoder, sample));
	thread = interner_thread(&encoder->interner, event);
	TRY_ALLOC(thread);
	chain = interner_chain(&encoder->interner, event->tid, &sample->stack, &is_new);
	period = &encoder->periods.items[sample->trigger];
	flags |= (thread->number != context->thread ? SAMPLE_HAS_THREAD : 0) |
		 (is_new ? 0 : SAMPLE_HAS_CHAIN) |
		 (sample->cpu != thread->cpu ? SAMPLE_HAS_CPU : 0) |
		 (sample->trigger != context->trigger ? SAMPLE_HAS_TRIGGER : 0) |
		 (sample->period != *period ? SAMPLE_HAS_PERIOD : 0);
	context->thread = thread->number;
	context->trigger = sample->trigger;
	thread->cpu = sample->cpu;

	to = chunk_writer_begin(encoder->interner.chunks, LANE_EVENTS, RECORD_SAMPLE);
	buffer_varint(to, flags);
	add_difference(to, event->time_ns, &context->time_ns);
	if (flags & SAMPLE_HAS_THREAD)
		buffer_varint(to, thread->number);
	if (flags & SAMPLE_HAS_CHAIN)
		buffer_varint(to, chain);
	if (flags & SAMPLE_HAS_CPU)
		buffer_varint(to, sample->cpu);
	if (flags & SAMPLE_HAS_TRIGGER)
		buffer_varint(to, sample->trigger);
	if (flags & SAMPLE_HAS_PERIOD)
		add_difference(to, sample->period, period);
	add_capture(to, sample, flags);
	add_wait(&encoder->interner, to, sample, flags);
	return end(encoder);
}

static void add_header(struct buffer *to, const struct header *header)
{
	buffer_varint(to, header->arch);
	chunk_writer_text(to, header->recorder);
	chunk_writer_text(to, header->backend);
	chunk_writer_text(to, header->hostname);
	chunk_writer_text(to, header->kernel_release);
	chunk_writer_text(to, header->command_line);
	buffer_varint(to, header->wall_time_ns);
	buffer_varint(to, header->cpu_count);
	buffer_varint(to, header->stack_bytes);
	buffer_varint(to, header->pointer_auth_mask);
}

static struct error *add_trigger(struct event_encoder *encoder, const struct event *event)
{
	const struct trigger *trigger = &event->trigger;
	struct buffer *to;

	if (trigger->id != encoder->periods.count || trigger->id >= TRIGGER_MAX_COUNT)
		return error_new(EINVAL,
				 "cannot record event %u: out of order, or past the limit of %d",
				 trigger->id, TRIGGER_MAX_COUNT);
	TRY_ALLOC(vector_push(&encoder->periods, 0));
	to = begin_event(encoder, RECORD_TRIGGER, event);
	buffer_varint(to, trigger->id);
	chunk_writer_text(to, trigger->name);
	buffer_varint(to, trigger->perf_type);
	buffer_varint(to, trigger->perf_config);
	buffer_varint(to, trigger->frequency_hz);
	buffer_varint(to, trigger->period);
	buffer_varint(to, trigger->unit == UNIT_NANOSECONDS);
	buffer_varint(to, trigger->shows_cpu);
	buffer_varint(to, trigger->lacks_chains);
	chunk_writer_text(to, trigger->format);
	buffer_varint(to, trigger->unit);
	return end(encoder);
}

/* What is the same wherever a file is mapped comes last, so that zstd finds it as one match. */
static void add_mapping(struct event_encoder *encoder, struct buffer *to,
			const struct mapping_event *mapping)
{
	bool has_own_build_id =
		!mapping->module || !build_id_equal(&mapping->build_id, &mapping->module->build_id);

	add_difference(to, mapping->start, &encoder->context.mapping_start);
	buffer_varint(to, mapping->end - mapping->start);
	buffer_varint(to, mapping->file_offset);
	buffer_varint(to, mapping->kind);
	buffer_varint(to, interner_string(&encoder->interner, mapping->path ? mapping->path : ""));
	buffer_varint(to, interner_module(&encoder->interner, mapping->module));
	buffer_varint(to, mapping->identity.device);
	buffer_varint(to, mapping->identity.inode);
	buffer_varint(to, mapping->identity.generation);
	buffer_varint(to, has_own_build_id);
	if (has_own_build_id)
		chunk_writer_build_id(to, &mapping->build_id);
	if (mapping->has_runtime && encoder->raw_stacks)
		buffer_varint(to, true);
}

static void add_code(struct event_encoder *encoder, struct buffer *to,
		     const struct code_event *code)
{
	buffer_varint(to, interner_module(&encoder->interner, code->module));
	buffer_varint(to, code->address);
	chunk_writer_bytes(to, code->bytes, code->size);
	if (!code->cfi.size)
		return;
	buffer_varint(to, code->cfi.code_size);
	buffer_varint(to, code->cfi.address);
	chunk_writer_bytes(to, code->cfi.bytes, code->cfi.size);
}

/* Some readers skip this record, so it leaves the previous time and process as they are. */
static struct error *add_switch(struct event_encoder *encoder, const struct event *event)
{
	const struct event_context context = encoder->context;
	struct buffer *to = begin_event(encoder, RECORD_SWITCH, event);

	encoder->context = context;
	buffer_varint(to, event->context_switch.kind);
	buffer_varint(to, event->context_switch.cpu);
	return end(encoder);
}

static struct error *add_name(struct event_encoder *encoder, const struct event *event)
{
	uint32_t number = interner_frame_to_rename(&encoder->interner, event->frame);
	struct buffer *to;

	/* Its first use will bring the name along. */
	if (!number)
		return NULL;
	to = begin_event(encoder, RECORD_NAME, event);
	chunk_writer_reference(to, number, &encoder->context.named_frame);
	interner_add_name(&encoder->interner, to, event->frame, &encoder->context.names);
	interner_add_start_lines(to, event->frame);
	return end(encoder);
}

/* For the events that are never refused, and have a record each. */
static struct error *add_event(struct event_encoder *encoder, enum record_type type,
			       const struct event *event)
{
	struct buffer *to = begin_event(encoder, type, event);

	if (type == RECORD_HEADER) {
		add_header(to, &event->header);
	} else if (type == RECORD_MAPPING) {
		add_mapping(encoder, to, &event->mapping);
	} else if (type == RECORD_CODE) {
		add_code(encoder, to, &event->code);
	} else if (type == RECORD_FORK) {
		buffer_zigzag(to, (int32_t)(event->fork.parent_pid - event->pid));
		buffer_zigzag(to, (int32_t)(event->fork.parent_tid - event->fork.parent_pid));
	} else if (type == RECORD_EXEC || type == RECORD_COMM) {
		buffer_varint(to, interner_string(&encoder->interner, event->comm ?: ""));
	} else if (type == RECORD_LOSS) {
		buffer_varint(to, event->loss.kind);
		buffer_varint(to, event->loss.count);
	}
	return end(encoder);
}

struct error *event_encoder_add(struct event_encoder *encoder, const struct event *event)
{
	switch (event->type) {
	case EVENT_HEADER:
		return add_event(encoder, RECORD_HEADER, event);
	case EVENT_TRIGGER:
		return add_trigger(encoder, event);
	case EVENT_SAMPLE:
		return add_sample(encoder, event);
	case EVENT_MAPPING:
		return add_event(encoder, RECORD_MAPPING, event);
	case EVENT_CODE:
		return add_event(encoder, RECORD_CODE, event);
	case EVENT_FORK:
		return add_event(encoder, RECORD_FORK, event);
	case EVENT_EXEC:
		return add_event(encoder, RECORD_EXEC, event);
	case EVENT_COMM:
		return add_event(encoder, RECORD_COMM, event);
	case EVENT_EXIT:
		return add_event(encoder, RECORD_EXIT, event);
	case EVENT_SWITCH:
		return add_switch(encoder, event);
	case EVENT_LOSS:
		return add_event(encoder, RECORD_LOSS, event);
	case EVENT_NAME:
		return add_name(encoder, event);
	case EVENT_END:
		return add_event(encoder, RECORD_END, event);
	case EVENT_TICK:
	case EVENT_FREE:
		break;
	}
	return NULL;
}

void event_encoder_restart(struct event_encoder *encoder)
{
	interner_restart(&encoder->interner);
	encoder->context = (struct event_context){ 0 };
	encoder->periods.count = 0;
}

void event_encoder_deinit(struct event_encoder *encoder)
{
	interner_deinit(&encoder->interner);
	vector_deinit(&encoder->periods);
}
