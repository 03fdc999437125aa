#include "formats/recording/event_decoder.h"

#include "formats/trigger_names.h"

static uint32_t read_u32(struct cursor *from)
{
	return chunk_reader_number(from, UINT32_MAX);
}

static uint64_t read_difference(struct cursor *from, uint64_t *last)
{
	return *last += (uint64_t)cursor_zigzag(from);
}

static enum arch read_arch(struct cursor *from)
{
	uint64_t arch = cursor_varint(from);

	return arch < ARCH_COUNT ? arch : ARCH_UNKNOWN;
}

static const char *read_string(const struct event_decoder *decoder, struct cursor *from)
{
	const char *string = dictionary_string(&decoder->dictionary, from);

	from->failed |= !string;
	return string;
}

static struct error *read_addresses(struct cursor *from, address_list *list,
				    const uint64_t **addresses, uint32_t *count)
{
	*count = chunk_reader_number(from, STACK_MAX_DEPTH);
	if (!*count)
		return NULL;
	TRY_ALLOC(vector_reserve(list, *count));
	cursor_copy(from, list->items, *count * sizeof(uint64_t));
	*addresses = list->items;
	return NULL;
}

static void read_range(struct cursor *from, struct snapshot_range *range)
{
	uint32_t pages;

	range->address = cursor_varint(from);
	range->bytes = chunk_reader_bytes(from, &range->size);
	range->missing = chunk_reader_bytes(from, &pages);
	if (!pages)
		range->missing = NULL;
	from->failed |= (pages && pages != snapshot_range_pages(range)) ||
			range->address + range->size < range->address;
}

static void read_snapshot(struct cursor *from, struct snapshot *snapshot)
{
	*snapshot = (struct snapshot){ .arch = read_arch(from) };
	snapshot->known_registers = cursor_varint(from);
	for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++) {
		if (snapshot->known_registers & BIT(i))
			snapshot->registers[i] = cursor_u64(from);
	}
	cursor_skip(from, sizeof(uint64_t) * __builtin_popcountll(snapshot->known_registers >>
								  ARCH_REGISTER_COUNT));
	snapshot->known_registers &= BIT(ARCH_REGISTER_COUNT) - 1;
	snapshot_narrow_registers(snapshot);
	snapshot->live_bytes = read_u32(from);
	snapshot->range_count = chunk_reader_number(from, SNAPSHOT_MAX_RANGES);
	for (size_t i = 0; i < snapshot->range_count; i++)
		read_range(from, &snapshot->ranges[i]);
}

static struct error *read_capture(struct event_decoder *decoder, struct cursor *from,
				  uint64_t flags, struct sample *sample)
{
	if (flags & SAMPLE_HAS_END) {
		sample->stack.end = chunk_reader_number(from, STACK_END_COUNT - 1);
		sample->stack.needed_bytes = read_u32(from);
	}
	if (flags & SAMPLE_HAS_PAYLOAD)
		sample->payload = chunk_reader_bytes(from, &sample->payload_size);
	if (flags & SAMPLE_HAS_ADDRESSES) {
		TRY(read_addresses(from, &decoder->kernel_chain, &sample->kernel_chain,
				   &sample->kernel_depth));
		TRY(read_addresses(from, &decoder->user_chain, &sample->user_chain,
				   &sample->user_depth));
		sample->user_chain_end = chunk_reader_number(from, STACK_END_COUNT - 1);
	}
	if (flags & SAMPLE_HAS_SNAPSHOT) {
		read_snapshot(from, &decoder->snapshot);
		sample->snapshot = &decoder->snapshot;
	}
	if (flags & SAMPLE_HAS_WAIT_STATE) {
		uint64_t state = cursor_varint(from);

		sample->wait_state = state < WAIT_STATE_COUNT ? state : WAIT_NONE;
	}
	if (flags & SAMPLE_HAS_RUNTIME_DATA) {
		const uint8_t *calls = chunk_reader_bytes(from, &sample->calls_size);

		decoder->calls.size = 0;
		buffer_add(&decoder->calls, calls, sample->calls_size);
		TRY_ALLOC(!decoder->calls.failed);
		sample->calls = decoder->calls.bytes;
		sample->memory_log = chunk_reader_bytes(from, &sample->memory_log_size);
	}
	return NULL;
}

static void read_wait(const struct dictionary *dictionary, struct cursor *from, uint64_t flags,
		      struct sample *sample)
{
	if (flags & SAMPLE_HAS_LENGTH) {
		sample->length_ns = cursor_varint(from);
		sample->goes_on = chunk_reader_number(from, true);
	}
	if (flags & SAMPLE_HAS_LOCK) {
		sample->lock.address = cursor_varint(from);
		sample->lock.symbol = dictionary_symbol(dictionary, from);
		sample->lock.offset = cursor_varint(from);
	}
}

static uint32_t read_chain(struct dictionary *dictionary, struct cursor *from, uint64_t flags)
{
	uint32_t chain;

	if (flags & SAMPLE_HAS_CHAIN)
		return chunk_reader_number(from, dictionary->span.chains.count);
	chain = dictionary_take_run(dictionary);
	from->failed |= !chain;
	return chain;
}

static struct error *read_sample(struct event_decoder *decoder, struct cursor *from,
				 struct event *event)
{
	struct dictionary *dictionary = &decoder->dictionary;
	struct event_context *context = &decoder->context;
	struct sample *sample = &event->sample;
	uint64_t flags = cursor_varint(from);
	struct defined_thread *thread;
	uint32_t chain;

	event->time_ns = read_difference(from, &context->time_ns);
	if (flags & SAMPLE_HAS_THREAD)
		context->thread = chunk_reader_number(from, dictionary->span.threads.count);
	from->failed |= !context->thread || !decoder->periods.count;
	if (from->failed)
		return NULL;
	thread = &dictionary->span.threads.items[context->thread - 1];
	chain = read_chain(dictionary, from, flags);
	if (flags & SAMPLE_HAS_CPU)
		thread->cpu = read_u32(from);
	if (flags & SAMPLE_HAS_TRIGGER)
		context->trigger = chunk_reader_number(from, decoder->periods.count - 1);
	if (flags & SAMPLE_HAS_PERIOD)
		read_difference(from, &decoder->periods.items[context->trigger]);

	event->type = EVENT_SAMPLE;
	event->pid = thread->pid;
	event->tid = thread->tid;
	event->jit_news = NULL;
	*sample = (struct sample){
		.trigger = context->trigger,
		.cpu = thread->cpu,
		.period = decoder->periods.items[context->trigger],
		.comm = thread->comm,
		.cgroup = thread->cgroup,
		.has_stack = true,
	};
	TRY(read_capture(decoder, from, flags, sample));
	read_wait(dictionary, from, flags, sample);
	return dictionary_expand(dictionary, chain, &sample->stack);
}

static void read_header(struct cursor *from, struct header *header)
{
	header->arch = read_arch(from);
	header->recorder = chunk_reader_text(from);
	header->backend = chunk_reader_text(from);
	header->hostname = chunk_reader_text(from);
	header->kernel_release = chunk_reader_text(from);
	header->command_line = chunk_reader_text(from);
	header->wall_time_ns = cursor_varint(from);
	header->cpu_count = read_u32(from);
	header->stack_bytes = read_u32(from);
	header->pointer_auth_mask = cursor_varint(from);
}

static struct error *read_trigger(struct event_decoder *decoder, struct cursor *from,
				  struct trigger *trigger)
{
	trigger->id = chunk_reader_number(from, TRIGGER_MAX_COUNT - 1);
	trigger->name = chunk_reader_text(from);
	trigger->perf_type = read_u32(from);
	trigger->perf_config = cursor_varint(from);
	trigger->frequency_hz = cursor_varint(from);
	trigger->period = cursor_varint(from);
	trigger->kind = trigger_kind_by_name(trigger->name, trigger->perf_type);
	trigger->unit = chunk_reader_number(from, UNIT_NANOSECONDS);
	if (cursor_left(from)) {
		trigger->shows_cpu = chunk_reader_number(from, true);
		trigger->lacks_chains = chunk_reader_number(from, true);
		trigger->format = chunk_reader_text(from);
	}
	if (cursor_left(from)) {
		uint64_t unit = cursor_varint(from);

		trigger->unit = unit < UNIT_COUNT ? unit : UNIT_EVENTS;
	}
	from->failed |= trigger->id != decoder->periods.count;
	TRY_ALLOC(vector_push(&decoder->periods, 0));
	return NULL;
}

static void read_mapping(struct event_decoder *decoder, struct cursor *from,
			 struct mapping_event *mapping)
{
	mapping->start = read_difference(from, &decoder->context.mapping_start);
	mapping->end = mapping->start + cursor_varint(from);
	mapping->file_offset = cursor_varint(from);
	mapping->kind = chunk_reader_number(from, FRAME_KIND_COUNT - 1);
	mapping->path = read_string(decoder, from);
	mapping->module = dictionary_module(&decoder->dictionary, from);
	mapping->identity.device = cursor_varint(from);
	mapping->identity.inode = cursor_varint(from);
	mapping->identity.generation = cursor_varint(from);
	if (chunk_reader_number(from, true))
		mapping->build_id = chunk_reader_build_id(from);
	else if (mapping->module)
		mapping->build_id = mapping->module->build_id;
	mapping->has_runtime = cursor_left(from) && cursor_varint(from) == true;
}

static void read_code(struct event_decoder *decoder, struct cursor *from, struct code_event *code)
{
	code->module = dictionary_module(&decoder->dictionary, from);
	code->address = cursor_varint(from);
	code->bytes = chunk_reader_bytes(from, &code->size);
	if (code->size || !cursor_left(from))
		return;
	code->cfi.code_size = cursor_varint(from);
	code->cfi.address = cursor_varint(from);
	code->cfi.bytes = chunk_reader_bytes(from, &code->cfi.size);
}

/* Reads what every event but a sample begins with. */
static void begin_event(struct event_context *context, uint64_t type, struct cursor *from,
			struct event *event)
{
	static const enum event_type event_types[] = {
		[RECORD_HEADER] = EVENT_HEADER,	  [RECORD_TRIGGER] = EVENT_TRIGGER,
		[RECORD_MAPPING] = EVENT_MAPPING, [RECORD_CODE] = EVENT_CODE,
		[RECORD_FORK] = EVENT_FORK,	  [RECORD_EXEC] = EVENT_EXEC,
		[RECORD_COMM] = EVENT_COMM,	  [RECORD_EXIT] = EVENT_EXIT,
		[RECORD_LOSS] = EVENT_LOSS,	  [RECORD_NAME] = EVENT_NAME,
		[RECORD_END] = EVENT_END,	  [RECORD_SWITCH] = EVENT_SWITCH,
	};

	memset(event, 0, sizeof(*event));
	event->type = event_types[type];
	event->time_ns = read_difference(from, &context->time_ns);
	event->pid = context->pid += (uint32_t)cursor_zigzag(from);
	event->tid = event->pid + (uint32_t)cursor_zigzag(from);
}

/* Clears @has_event for a kind of loss or switch that this version does not know. */
static struct error *read_event(struct event_decoder *decoder, struct cursor *from,
				struct event *event, bool *has_event)
{
	switch (event->type) {
	case EVENT_HEADER:
		read_header(from, &event->header);
		break;
	case EVENT_TRIGGER:
		return read_trigger(decoder, from, &event->trigger);
	case EVENT_MAPPING:
		read_mapping(decoder, from, &event->mapping);
		break;
	case EVENT_CODE:
		read_code(decoder, from, &event->code);
		break;
	case EVENT_FORK:
		event->fork.parent_pid = event->pid + (uint32_t)cursor_zigzag(from);
		event->fork.parent_tid = event->fork.parent_pid + (uint32_t)cursor_zigzag(from);
		break;
	case EVENT_EXEC:
	case EVENT_COMM:
		event->comm = read_string(decoder, from);
		break;
	case EVENT_LOSS:
		event->loss.kind = read_u32(from);
		event->loss.count = cursor_varint(from);
		*has_event = event->loss.kind < LOSS_KIND_COUNT;
		break;
	case EVENT_SWITCH:
		event->context_switch.kind = read_u32(from);
		event->context_switch.cpu = read_u32(from);
		*has_event = event->context_switch.kind < SWITCH_KIND_COUNT;
		break;
	case EVENT_NAME:
		TRY(dictionary_rename(&decoder->dictionary, from, &decoder->context,
				      &event->frame));
		*has_event = event->frame;
		break;
	default:
		break;
	}
	return NULL;
}

struct error *event_decoder_take(struct event_decoder *decoder, uint64_t type, struct cursor *from,
				 struct event *event, bool *has_event)
{
	struct frame *renamed;

	*has_event = true;
	if (type == RECORD_SAMPLE)
		return read_sample(decoder, from, event);
	if (type >= RECORD_HEADER && type <= RECORD_SWITCH) {
		/* Some readers skip a switch, so it does not change the context. */
		struct event_context copy = decoder->context;

		begin_event(type == RECORD_SWITCH ? &copy : &decoder->context, type, from, event);
		return read_event(decoder, from, event, has_event);
	}
	TRY(dictionary_define(&decoder->dictionary, type, from, &renamed));
	*has_event = renamed;
	if (renamed)
		*event = (struct event){
			.type = EVENT_NAME,
			.time_ns = decoder->context.time_ns,
			.frame = renamed,
		};
	return NULL;
}

void event_decoder_restart(struct event_decoder *decoder)
{
	dictionary_restart(&decoder->dictionary);
	decoder->context = (struct event_context){ 0 };
	decoder->periods.count = 0;
}

void event_decoder_deinit(struct event_decoder *decoder)
{
	dictionary_deinit(&decoder->dictionary);
	vector_deinit(&decoder->periods);
	vector_deinit(&decoder->kernel_chain);
	vector_deinit(&decoder->user_chain);
	buffer_deinit(&decoder->calls);
}
