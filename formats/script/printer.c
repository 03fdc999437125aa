/* The sink that prints script text, and the line with which each sample starts. */
#include <errno.h>
#include <time.h>

#include "core/catalog.h"
#include "core/map.h"
#include "core/text.h"
#include "formats/script/frames.h"
#include "formats/script/preamble.h"

/* The widths of perf's columns, from tools/perf/builtin-script.c. */
#define COMM_WIDTH 16
#define ID_WIDTH 5
#define CPU_WIDTH 3
#define SECONDS_WIDTH 5
#define PERIOD_WIDTH 10

/* How the samples of one trigger are printed. */
struct layout {
	const char *name; /* escaped */
	uint32_t fields;
	bool shows_chain;
	bool has_lengths;
	struct tracepoint *tracepoint; /* or NULL */
};

struct script {
	struct stage stage;
	struct output *output;
	struct script_options options;
	struct script_frames frames;
	VECTOR(struct layout) layouts; /* by a trigger's id */
	size_t name_width;
	bool is_in_preamble;
	bool has_origin;
	uint64_t origin_ns;	 /* what times are counted from */
	uint64_t wall_offset_ns; /* from a sample's clock to the time of day */
	struct map comms;	 /* by thread id; only if losses or switches are shown */
	struct catalog strings;
	struct buffer scratch;
};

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

static void print_comm(struct script *script, const struct event *event, bool is_padded)
{
	struct buffer *to = &script->output->pending, *comm = &script->scratch;

	comm->size = 0;
	if (event->sample.comm) {
		text_escape(comm, event->sample.comm);
	} else {
		buffer_u8(comm, ':');
		print_id(comm, event->tid, 0, ' ');
	}
	if (is_padded && comm->size < COMM_WIDTH)
		buffer_repeat(to, ' ', COMM_WIDTH - comm->size);
	buffer_add(to, comm->bytes, comm->size);
	buffer_u8(to, ' ');
}

static void print_ids(struct buffer *to, const struct event *event, uint32_t fields)
{
	print_id(to, fields & SCRIPT_PID ? event->pid : event->tid, ID_WIDTH, ' ');
	if ((fields & SCRIPT_PID) && (fields & SCRIPT_TID)) {
		size_t end = to->size + 1 + ID_WIDTH;

		buffer_u8(to, '/');
		print_id(to, event->tid, 0, ' ');
		buffer_repeat(to, ' ', end > to->size ? end - to->size : 0);
	}
	buffer_u8(to, ' ');
}

static void print_fraction(struct script *script, uint64_t time_ns)
{
	struct buffer *to = &script->output->pending;

	buffer_u8(to, '.');
	if (script->options.nanoseconds)
		buffer_decimal(to, time_ns % NS_PER_S, 9, '0');
	else
		buffer_decimal(to, time_ns % NS_PER_S / NS_PER_US, 6, '0');
}

static void print_time_of_day(struct script *script, uint64_t wall_time_ns)
{
	time_t seconds = (time_t)(wall_time_ns / NS_PER_S);
	struct tm parts;
	char date[64];

	if (localtime_r(&seconds, &parts) && strftime(date, sizeof(date), "%F %T", &parts))
		buffer_text(&script->output->pending, date);
	print_fraction(script, wall_time_ns);
	buffer_u8(&script->output->pending, ' ');
}

/* A late event can be before the origin. */
static void print_time(struct script *script, uint64_t time_ns)
{
	struct buffer *to = &script->output->pending;
	enum script_clock clock = script->options.clock;
	uint64_t span_ns;

	if (clock != SCRIPT_CLOCK_RECORDED && !script->has_origin)
		script->origin_ns = time_ns;
	script->has_origin = true;
	if (time_ns >= script->origin_ns) {
		span_ns = time_ns - script->origin_ns;
		buffer_decimal(to, span_ns / NS_PER_S, SECONDS_WIDTH, ' ');
	} else {
		span_ns = script->origin_ns - time_ns;
		buffer_text(to, "   -");
		buffer_decimal(to, span_ns / NS_PER_S, 0, ' ');
	}
	print_fraction(script, span_ns);
	buffer_text(to, ": ");
	if (clock == SCRIPT_CLOCK_SINCE_PREVIOUS)
		script->origin_ns = time_ns;
}

/* Who, where and when: what all the lines of events have in common. */
static void print_context(struct script *script, const struct event *event,
			  const struct layout *layout)
{
	struct buffer *to = &script->output->pending;
	uint32_t fields = layout->fields;

	if (fields & SCRIPT_COMM)
		print_comm(script, event, !layout->shows_chain);
	if (fields & (SCRIPT_PID | SCRIPT_TID))
		print_ids(to, event, fields);
	if (fields & SCRIPT_CPU) {
		buffer_u8(to, '[');
		print_id(to, event->sample.cpu, CPU_WIDTH, '0');
		buffer_text(to, "] ");
	}
	if (fields & SCRIPT_TOD)
		print_time_of_day(script, event->time_ns + script->wall_offset_ns);
	if (fields & SCRIPT_TIME)
		print_time(script, event->time_ns);
}

static void end_preamble(struct script *script)
{
	if (script->is_in_preamble)
		script_preamble_end(&script->output->pending);
	script->is_in_preamble = false;
}

static void print_wait(struct buffer *to, const struct sample *sample, const struct layout *layout)
{
	const size_t start = to->size;

	if (sample->wait_state && (layout->fields & SCRIPT_EVENT)) {
		buffer_text(to, SCRIPT_WAIT_STATE);
		buffer_text(to, wait_state_name(sample->wait_state));
	}
	if (layout->has_lengths && (layout->fields & SCRIPT_LENGTH)) {
		buffer_repeat(to, ' ', to->size > start);
		buffer_text(to, SCRIPT_WAIT_LENGTH);
		buffer_decimal(to, sample->length_ns ?: sample->period, 0, ' ');
		buffer_repeat(to, SCRIPT_WAIT_GOES_ON, sample->goes_on);
	}
	if (sample->lock.address && (layout->fields & SCRIPT_LOCK)) {
		buffer_repeat(to, ' ', to->size > start);
		buffer_text(to, SCRIPT_WAIT_LOCK);
		wait_lock_add_address(to, &sample->lock);
	}
}

static struct error *print_sample(struct script *script, const struct event *event)
{
	const struct sample *sample = &event->sample;
	struct buffer *to = &script->output->pending;
	const struct layout *layout;

	if (sample->trigger >= script->layouts.count)
		return error_new(EINVAL, "a sample is of event %u, which was never described",
				 sample->trigger);
	layout = &script->layouts.items[sample->trigger];
	end_preamble(script);
	print_context(script, event, layout);
	TRY_ALLOC(!script->scratch.failed);
	if (layout->fields & SCRIPT_PERIOD) {
		buffer_decimal(to, sample->period, PERIOD_WIDTH, ' ');
		buffer_u8(to, ' ');
	}
	if (layout->fields & SCRIPT_EVENT) {
		buffer_repeat(to, ' ', script->name_width - strlen(layout->name));
		buffer_text(to, layout->name);
		buffer_text(to, ": ");
	}
	if (unlikely(layout->has_lengths || sample->wait_state))
		print_wait(to, sample, layout);
	if (layout->tracepoint && sample->payload_size)
		TRY(tracepoint_print(layout->tracepoint, to, sample->payload,
				     sample->payload_size));
	if (layout->shows_chain) {
		buffer_u8(to, '\n');
		TRY(script_frames_print(&script->frames, script->output, &sample->stack,
					layout->fields));
	} else if ((layout->fields & SCRIPT_IP) && sample->stack.depth) {
		script_frames_print_leaf(&script->frames, to, sample, layout->fields);
	}
	buffer_u8(to, '\n');
	return output_spill(script->output);
}

/* Begins the line of an event that is no sample, in the columns of the first trigger. */
static void print_record_context(struct script *script, const struct event *event)
{
	struct event context = { .pid = event->pid, .tid = event->tid, .time_ns = event->time_ns };
	struct layout layout = script->layouts.items[0];

	if (event->type == EVENT_SWITCH)
		context.sample.cpu = event->context_switch.cpu;
	else
		layout.fields &= ~SCRIPT_CPU;
	context.sample.comm = map_get(&script->comms, event->tid);
	end_preamble(script);
	print_context(script, &context, &layout);
}

static struct error *print_loss(struct script *script, const struct event *event)
{
	struct buffer *to = &script->output->pending;

	if (!script->options.shows_losses || !script->layouts.count ||
	    (event->loss.kind != LOSS_SAMPLES && event->loss.kind != LOSS_RECORDS))
		return NULL;
	print_record_context(script, event);
	buffer_text(to, "PERF_RECORD_LOST lost ");
	buffer_decimal(to, event->loss.count, 0, ' ');
	buffer_u8(to, '\n');
	return output_spill(script->output);
}

static struct error *print_switch(struct script *script, const struct event *event)
{
	static const char *const lines[SWITCH_KIND_COUNT] = {
		[SWITCH_IN] = "PERF_RECORD_SWITCH IN         \n",
		[SWITCH_OUT] = "PERF_RECORD_SWITCH OUT        \n",
		[SWITCH_OUT_PREEMPTED] = "PERF_RECORD_SWITCH OUT preempt\n",
	};

	if (!script->options.shows_switches || !script->layouts.count)
		return NULL;
	print_record_context(script, event);
	buffer_text(&script->output->pending, lines[event->context_switch.kind]);
	return output_spill(script->output);
}

static struct error *remember_comm(struct script *script, uint32_t tid, const char *comm)
{
	if (!comm)
		return NULL;
	comm = catalog_string(&script->strings, comm);
	TRY_ALLOC(comm && map_set(&script->comms, tid, comm));
	return NULL;
}

/* The line of a loss or a switch names a thread, which may have no sample. */
static struct error *follow_records(struct script *script, const struct event *event)
{
	switch (event->type) {
	case EVENT_LOSS:
		return print_loss(script, event);
	case EVENT_SWITCH:
		return print_switch(script, event);
	case EVENT_SAMPLE:
		return remember_comm(script, event->tid, event->sample.comm);
	case EVENT_COMM:
	case EVENT_EXEC:
		return remember_comm(script, event->tid, event->comm);
	case EVENT_FORK:
		return remember_comm(script, event->tid,
				     map_get(&script->comms, event->fork.parent_tid));
	default:
		return NULL;
	}
}

/* Samples are still worth having without their fields. */
static struct error *load_format(struct script *script, const struct trigger *trigger,
				 struct layout *layout)
{
	OWNED(error_free)
	struct error *error =
		tracepoint_new(trigger->format, script->options.kernel_names, &layout->tracepoint);

	if (error && error->code == ENOMEM)
		return TAKE(error);
	if (error)
		notes_add(script->options.notes, "the fields of %s are left out: %s", trigger->name,
			  error->message);
	return NULL;
}

static struct error *add_trigger(struct script *script, const struct trigger *trigger)
{
	bool has_chains = !trigger->lacks_chains && !script->options.hides_chains;
	struct layout layout = { .fields = script_fields_of(&script->options.fields, trigger,
							    has_chains) };

	if (script->is_in_preamble)
		script_preamble_add_trigger(&script->output->pending, trigger);
	script->scratch.size = 0;
	text_escape(&script->scratch, trigger->name);
	layout.name = catalog_string(&script->strings, buffer_string(&script->scratch));
	layout.has_lengths = length_is_known_for(trigger);
	layout.shows_chain = has_chains && (layout.fields & SCRIPT_IP);
	TRY_ALLOC(layout.name && vector_push(&script->layouts, layout));
	script->name_width = MAX(script->name_width, strlen(layout.name));
	if (!(layout.fields & SCRIPT_TRACE) || !trigger->format || !*trigger->format)
		return NULL;
	return load_format(script, trigger, &script->layouts.items[script->layouts.count - 1]);
}

static struct error *take_header(struct script *script, const struct event *event)
{
	if (!event->header.wall_time_ns && script_fields_add(&script->options.fields, SCRIPT_TOD))
		return error_new(ENODATA, "the recording does not hold the time of day, so -F "
					  "cannot show tod; perf record keeps it with -k mono");
	script->wall_offset_ns = event->header.wall_time_ns - event->time_ns;
	script->is_in_preamble = script->options.shows_header;
	if (script->is_in_preamble)
		script_preamble_begin(&script->output->pending, &event->header);
	return NULL;
}

static struct error *script_take(struct stage *stage, struct event *event)
{
	struct script *script = container_of(stage, struct script, stage);

	if (script->options.shows_losses || script->options.shows_switches)
		TRY(follow_records(script, event));
	switch (event->type) {
	case EVENT_SAMPLE:
		return script->options.hides_samples ? NULL : print_sample(script, event);
	case EVENT_HEADER:
		return take_header(script, event);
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
	struct script *script = container_of(stage, struct script, stage);

	end_preamble(script);
	return output_flush(script->output);
}

static void script_free(struct stage *stage)
{
	struct script *script = container_of(stage, struct script, stage);

	vector_for_each(layout, &script->layouts)
		tracepoint_free(layout->tracepoint);
	vector_deinit(&script->layouts);
	script_frames_deinit(&script->frames);
	map_deinit(&script->comms);
	catalog_deinit(&script->strings);
	buffer_deinit(&script->scratch);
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
	script->frames.options = &script->options;
	return &script->stage;
}
