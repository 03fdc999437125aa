#include "formats/script.h"

#include <errno.h>

#include "core/text.h"

/* The widths of perf's columns, from tools/perf/builtin-script.c. */
#define COMM_WIDTH 16
#define ID_WIDTH 5
#define CPU_WIDTH 3
#define SECONDS_WIDTH 5
#define PERIOD_WIDTH 10
#define ADDRESS_WIDTH 16

/* A part of script->texts. */
struct text {
	size_t start;
	size_t size;
};

/* A frame's lines as they are printed, and the name from which they were made. */
struct frame_text {
	struct text text;
	const char *label;
	const struct symbol *symbol;
	const struct source_line *lines;
};

struct script {
	struct stage stage;
	struct output *output;
	struct script_options options;
	struct buffer texts;
	VECTOR(struct frame_text) frames; /* by id */
	VECTOR(struct text) triggers;	  /* their names, by id */
	size_t trigger_width;
	struct buffer comm;
};

static const struct {
	const char *name;
	enum script_field field;
} field_names[] = {
	{ "comm", SCRIPT_COMM },     { "pid", SCRIPT_PID },   { "tid", SCRIPT_TID },
	{ "cpu", SCRIPT_CPU },	     { "time", SCRIPT_TIME }, { "period", SCRIPT_PERIOD },
	{ "event", SCRIPT_EVENT },   { "ip", SCRIPT_IP },     { "sym", SCRIPT_SYM },
	{ "symoff", SCRIPT_SYMOFF }, { "dso", SCRIPT_DSO },
};

static struct error *find_field(const char *name, size_t length, uint32_t *field)
{
	CLEANUP(buffer_deinit) struct buffer known = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(field_names); i++) {
		if (strlen(field_names[i].name) == length &&
		    memcmp(field_names[i].name, name, length) == 0) {
			*field = field_names[i].field;
			return NULL;
		}
		buffer_text(&known, i ? "," : "");
		buffer_text(&known, field_names[i].name);
	}
	return error_new(EINVAL, "there is no field '%.*s'; choose from %s", (int)length, name,
			 buffer_string(&known));
}

struct error *script_parse_fields(const char *list, uint32_t *fields)
{
	bool changes = *list == '+' || *list == '-';
	uint32_t result = changes ? *fields : 0;

	for (const char *item = list;; item++) {
		bool removes = *item == '-';
		uint32_t field = 0;
		size_t length;

		if ((removes || *item == '+') != changes)
			return error_new(EINVAL,
					 "cannot mix fields with and without + or - in '%s'", list);
		item += changes;
		length = strcspn(item, ",");
		TRY(find_field(item, length, &field));
		result = removes ? result & ~field : result | field;
		item += length;
		if (!*item)
			break;
	}
	*fields = result;
	return NULL;
}

static bool shows(const struct script *script, enum script_field field)
{
	return script->options.fields & field;
}

/* perf shows where the call is, except in a chain that it got from the kernel. */
static uint64_t shown_offset(const struct frame *frame)
{
	return frame->method == FOUND_BY_KERNEL ? frame->offset : frame_code_offset(frame);
}

/* An inlined function's offset counts from the start of the function that it is in, as in perf. */
static void add_symbol(struct script *script, const struct frame *frame, const char *label)
{
	struct buffer *to = &script->texts;

	buffer_u8(to, ' ');
	text_escape(to, label ? label : "[unknown]");
	if (label && shows(script, SCRIPT_SYMOFF) && frame->symbol &&
	    frame->symbol->start <= shown_offset(frame)) {
		buffer_text(to, "+0x");
		buffer_hex(to, shown_offset(frame) - frame->symbol->start, 0, ' ');
	}
}

/* The line of a function that is @inlined at @frame, or of the frame's own if that is NULL. */
static void add_line(struct script *script, const struct frame *frame, const struct symbol *inlined)
{
	struct buffer *to = &script->texts;

	buffer_u8(to, '\t');
	buffer_hex(to, shown_offset(frame), ADDRESS_WIDTH, ' ');
	if (shows(script, SCRIPT_SYM))
		add_symbol(script, frame, symbol_label(inlined ? inlined : frame->symbol));
	if (inlined) {
		buffer_text(to, " (inlined)");
	} else if (shows(script, SCRIPT_DSO)) {
		buffer_text(to, " (");
		text_escape(to, frame->module->path);
		buffer_u8(to, ')');
	}
	buffer_u8(to, '\n');
}

static struct frame_text make_frame_text(struct script *script, const struct frame *frame)
{
	size_t start = script->texts.size;

	for (uint32_t i = 0; i < frame->line_count && !script->options.no_inline; i++) {
		if (frame->lines[i].inlined)
			add_line(script, frame, frame->lines[i].inlined);
	}
	add_line(script, frame, NULL);
	return (struct frame_text){
		.text = { start, script->texts.size - start },
		.label = symbol_label(frame->symbol),
		.symbol = frame->symbol,
		.lines = frame->lines,
	};
}

static void print_text(struct script *script, struct text text)
{
	if (text.size)
		buffer_add(&script->output->pending, script->texts.bytes + text.start, text.size);
}

static struct error *print_frame(struct script *script, const struct frame *frame)
{
	struct frame_text *known;

	TRY_ALLOC(vector_extend(&script->frames, (size_t)frame->id + 1));
	known = &script->frames.items[frame->id];
	if (unlikely(!known->text.size || known->symbol != frame->symbol ||
		     known->lines != frame->lines || known->label != symbol_label(frame->symbol))) {
		*known = make_frame_text(script, frame);
		TRY_ALLOC(!script->texts.failed);
	}
	print_text(script, known->text);
	return NULL;
}

/* perf prints ids and CPUs as signed, and -1 stands for none. */
static void print_id(struct buffer *to, uint32_t id, size_t width, char pad)
{
	if (id != UINT32_MAX) {
		buffer_decimal(to, id, width, pad);
	} else if (pad == '0') {
		buffer_u8(to, '-');
		buffer_decimal(to, 1, width - 1, pad);
	} else {
		buffer_repeat(to, pad, width > 2 ? width - 2 : 0);
		buffer_text(to, "-1");
	}
}

static void print_comm(struct script *script, const struct event *event)
{
	struct buffer *to = &script->output->pending, *comm = &script->comm;

	comm->size = 0;
	if (event->sample.comm) {
		text_escape(comm, event->sample.comm);
	} else {
		buffer_u8(comm, ':');
		print_id(comm, event->tid, 0, ' ');
	}
	if (!shows(script, SCRIPT_IP) && comm->size < COMM_WIDTH)
		buffer_repeat(to, ' ', COMM_WIDTH - comm->size);
	buffer_add(to, comm->bytes, comm->size);
	buffer_u8(to, ' ');
}

static void print_ids(struct script *script, const struct event *event)
{
	struct buffer *to = &script->output->pending;

	print_id(to, shows(script, SCRIPT_PID) ? event->pid : event->tid, ID_WIDTH, ' ');
	if (shows(script, SCRIPT_PID) && shows(script, SCRIPT_TID)) {
		size_t end = to->size + 1 + ID_WIDTH;

		buffer_u8(to, '/');
		print_id(to, event->tid, 0, ' ');
		buffer_repeat(to, ' ', end > to->size ? end - to->size : 0);
	}
	buffer_u8(to, ' ');
}

static void print_time(struct script *script, uint64_t time_ns)
{
	struct buffer *to = &script->output->pending;

	buffer_decimal(to, time_ns / NS_PER_S, SECONDS_WIDTH, ' ');
	buffer_u8(to, '.');
	if (script->options.nanoseconds)
		buffer_decimal(to, time_ns % NS_PER_S, 9, '0');
	else
		buffer_decimal(to, time_ns % NS_PER_S / NS_PER_US, 6, '0');
	buffer_text(to, ": ");
}

static void print_trigger(struct script *script, uint32_t id)
{
	struct text name = { 0 };

	if (id < script->triggers.count)
		name = script->triggers.items[id];
	buffer_repeat(&script->output->pending, ' ', script->trigger_width - name.size);
	print_text(script, name);
	buffer_text(&script->output->pending, ": ");
}

static void print_heading(struct script *script, const struct event *event)
{
	struct buffer *to = &script->output->pending;

	if (shows(script, SCRIPT_COMM))
		print_comm(script, event);
	if (shows(script, SCRIPT_PID) || shows(script, SCRIPT_TID))
		print_ids(script, event);
	if (shows(script, SCRIPT_CPU)) {
		buffer_u8(to, '[');
		print_id(to, event->sample.cpu, CPU_WIDTH, '0');
		buffer_text(to, "] ");
	}
	if (shows(script, SCRIPT_TIME))
		print_time(script, event->time_ns);
	if (shows(script, SCRIPT_PERIOD)) {
		buffer_decimal(to, event->sample.period, PERIOD_WIDTH, ' ');
		buffer_u8(to, ' ');
	}
	if (shows(script, SCRIPT_EVENT))
		print_trigger(script, event->sample.trigger);
	buffer_u8(to, '\n');
}

static struct error *print_sample(struct script *script, const struct event *event)
{
	const struct stack *stack = &event->sample.stack;

	print_heading(script, event);
	TRY_ALLOC(!script->comm.failed);
	if (shows(script, SCRIPT_IP)) {
		for (uint32_t i = 0; i < stack->depth; i++) {
			TRY(print_frame(script, stack->frames[i]));
			/* A deep stack of long names need not fit in memory as text. */
			if (unlikely(script->output->pending.size > MIB))
				TRY(output_flush(script->output));
		}
		buffer_u8(&script->output->pending, '\n');
	}
	return output_spill(script->output);
}

static struct error *add_trigger(struct script *script, const struct trigger *trigger)
{
	struct text name = { .start = script->texts.size };

	text_escape(&script->texts, trigger->name);
	name.size = script->texts.size - name.start;
	TRY_ALLOC(!script->texts.failed &&
		  vector_extend(&script->triggers, (size_t)trigger->id + 1));
	script->triggers.items[trigger->id] = name;
	script->trigger_width = MAX(script->trigger_width, name.size);
	return NULL;
}

static struct error *script_take(struct stage *stage, struct event *event)
{
	struct script *script = container_of(stage, struct script, stage);

	switch (event->type) {
	case EVENT_SAMPLE:
		return print_sample(script, event);
	case EVENT_TRIGGER:
		return add_trigger(script, &event->trigger);
	case EVENT_TICK:
		return output_flush(script->output);
	default:
		return NULL;
	}
}

static struct error *script_finish(struct stage *stage)
{
	return output_flush(container_of(stage, struct script, stage)->output);
}

static void script_free(struct stage *stage)
{
	struct script *script = container_of(stage, struct script, stage);

	buffer_deinit(&script->texts);
	buffer_deinit(&script->comm);
	vector_deinit(&script->frames);
	vector_deinit(&script->triggers);
	free(script);
}

struct stage *script_writer_new(struct output *output, const struct script_options *options)
{
	struct script *script = calloc(1, sizeof(*script));

	if (!script)
		return NULL;
	script->stage = (struct stage){ script_take, script_finish, script_free };
	script->output = output;
	script->options = *options;
	return &script->stage;
}
