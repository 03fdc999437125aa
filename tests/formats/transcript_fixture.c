/* Describes every field of an event, with nothing that depends on a catalog. */
#include <inttypes.h>

#include "tests/formats/recording_fixture.h"

static void add_numbers(struct buffer *to, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		buffer_u8(to, ' ');
		buffer_hex(to, numbers[i], 0, ' ');
	}
}

#define ADD_NUMBERS(to, ...) \
	add_numbers(to, (uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))

static void add_text(struct buffer *to, const char *text)
{
	buffer_u8(to, ' ');
	buffer_text(to, text ? text : "(none)");
}

static void add_bytes(struct buffer *to, const void *bytes, size_t size)
{
	ADD_NUMBERS(to, size, size ? hash_bytes(bytes, size) : 0);
}

static void add_build_id(struct buffer *to, const struct build_id *id)
{
	ADD_NUMBERS(to, id->is_hash);
	add_bytes(to, id->bytes, id->size);
}

static void add_module(struct buffer *to, const struct module *module)
{
	add_text(to, module ? module->path : NULL);
	if (module)
		add_build_id(to, &module->build_id);
}

static void add_symbol(struct buffer *to, const struct symbol *symbol)
{
	add_text(to, symbol ? symbol->name : "(no symbol)");
	if (!symbol)
		return;
	ADD_NUMBERS(to, symbol->start);
	add_module(to, symbol->module);
}

static void add_frame(struct buffer *to, const struct frame *frame)
{
	add_symbol(to, frame->symbol);
	add_module(to, frame->module);
	ADD_NUMBERS(to, frame->offset, frame->kind, frame->method, frame->is_return,
		    frame->machinery);
	for (uint32_t i = 0; i < frame->line_count; i++) {
		add_symbol(to, frame->lines[i].inlined);
		add_text(to, frame->lines[i].file);
		ADD_NUMBERS(to, frame->lines[i].line, frame->lines[i].start_line);
	}
	buffer_u8(to, ';');
}

static void add_raw(struct buffer *to, const struct sample *sample)
{
	const struct snapshot *snapshot = sample->snapshot;

	if (sample->kernel_depth || sample->user_depth || sample->user_chain_end) {
		ADD_NUMBERS(to, sample->kernel_depth, sample->user_depth, sample->user_chain_end);
		add_numbers(to, sample->kernel_chain, sample->kernel_depth);
		add_numbers(to, sample->user_chain, sample->user_depth);
	}
	if (!snapshot)
		return;
	ADD_NUMBERS(to, snapshot->arch, snapshot->known_registers, snapshot->live_bytes);
	add_numbers(to, snapshot->registers, ARCH_REGISTER_COUNT);
	for (uint32_t i = 0; i < snapshot->range_count; i++) {
		const struct snapshot_range *range = &snapshot->ranges[i];

		ADD_NUMBERS(to, range->address);
		add_bytes(to, range->bytes, range->size);
		add_bytes(to, range->missing, range->missing ? snapshot_range_pages(range) : 0);
	}
}

static void add_sample(struct buffer *to, const struct sample *sample, bool omits_raw)
{
	ADD_NUMBERS(to, sample->trigger, sample->cpu, sample->period, sample->has_stack,
		    sample->stack.end, sample->stack.needed_bytes);
	if (sample->length_ns || sample->goes_on || sample->lock.address) {
		ADD_NUMBERS(to, sample->length_ns, sample->goes_on, sample->lock.address,
			    sample->lock.offset);
		add_symbol(to, sample->lock.symbol);
	}
	add_text(to, sample->comm);
	add_text(to, sample->cgroup);
	add_bytes(to, sample->payload, sample->payload_size);
	for (uint32_t i = 0; i < sample->stack.depth; i++)
		add_frame(to, sample->stack.frames[i]);
	if (!omits_raw)
		add_raw(to, sample);
}

static void add_header(struct buffer *to, const struct header *header)
{
	ADD_NUMBERS(to, header->arch, header->wall_time_ns, header->cpu_count, header->stack_bytes,
		    header->pointer_auth_mask);
	add_text(to, header->recorder);
	add_text(to, header->backend);
	add_text(to, header->hostname);
	add_text(to, header->kernel_release);
	add_text(to, header->command_line);
}

static void add_mapping(struct buffer *to, const struct mapping_event *mapping)
{
	ADD_NUMBERS(to, mapping->start, mapping->end, mapping->file_offset);
	add_text(to, mapping->path);
	ADD_NUMBERS(to, mapping->kind, mapping->identity.device, mapping->identity.inode,
		    mapping->identity.generation);
	add_build_id(to, &mapping->build_id);
	add_module(to, mapping->module);
}

static void add_fields(struct buffer *to, const struct event *event, bool omits_raw)
{
	const struct trigger *trigger = &event->trigger;

	switch (event->type) {
	case EVENT_HEADER:
		add_header(to, &event->header);
		break;
	case EVENT_TRIGGER:
		ADD_NUMBERS(to, trigger->id, trigger->perf_type, trigger->perf_config,
			    trigger->frequency_hz, trigger->period, trigger->unit);
		add_text(to, trigger->name);
		break;
	case EVENT_SAMPLE:
		add_sample(to, &event->sample, omits_raw);
		break;
	case EVENT_MAPPING:
		add_mapping(to, &event->mapping);
		break;
	case EVENT_CODE:
		ADD_NUMBERS(to, event->code.address);
		add_module(to, event->code.module);
		add_bytes(to, event->code.bytes, event->code.size);
		break;
	case EVENT_FORK:
		ADD_NUMBERS(to, event->fork.parent_pid, event->fork.parent_tid);
		break;
	case EVENT_EXEC:
	case EVENT_COMM:
		add_text(to, event->comm);
		break;
	case EVENT_SWITCH:
		ADD_NUMBERS(to, event->context_switch.kind, event->context_switch.cpu);
		break;
	case EVENT_LOSS:
		ADD_NUMBERS(to, event->loss.kind, event->loss.count);
		break;
	case EVENT_NAME:
		add_frame(to, event->frame);
		break;
	default:
		break;
	}
}

/* A line is "TYPE PID TID FIELDS @TIME", with numbers in hexadecimal. */
static struct error *transcript_take(struct stage *stage, struct event *event)
{
	static const char *const names[] = { "header", "trigger", "sample", "mapping", "code",
					     "fork",   "exec",	  "comm",   "exit",    "switch",
					     "loss",   "name",	  "tick",   "end" };
	struct transcript *transcript = container_of(stage, struct transcript, stage);
	struct buffer *to = &transcript->lines;

	if (event->type == EVENT_TICK || (event->type == EVENT_CODE && transcript->omits_raw))
		return NULL;
	buffer_text(to, names[event->type]);
	ADD_NUMBERS(to, event->pid, event->tid);
	add_fields(to, event, transcript->omits_raw);
	buffer_printf(to, " @%" PRIx64 "\n", event->time_ns);
	return NULL;
}

static void transcript_note(struct notes *notes, const char *text)
{
	buffer_printf(&container_of(notes, struct transcript, notes)->note_text, "%s\n", text);
}

void transcript_init(struct transcript *transcript)
{
	*transcript = (struct transcript){
		.stage.take = transcript_take,
		.notes.emit = transcript_note,
	};
}

void transcript_deinit(struct transcript *transcript)
{
	buffer_deinit(&transcript->lines);
	buffer_deinit(&transcript->note_text);
}

size_t transcript_count(struct transcript *transcript, const char *prefix)
{
	size_t count = 0, length = strlen(prefix);

	for (const char *line = buffer_string(&transcript->lines); *line;
	     line = (const char *)rawmemchr(line, '\n') + 1)
		count += strncmp(line, prefix, length) == 0;
	return count;
}
