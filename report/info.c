#include "report/info.h"

#include <inttypes.h>
#include <time.h>

#include "core/length.h"
#include "core/text.h"
#include "report/json.h"
#include "report/units.h"

#define LABEL "%-14s"

/* Leaves out what is not known. */
static void add_line(struct buffer *text, const char *label, const char *value)
{
	if (!*value)
		return;
	buffer_printf(text, LABEL, label);
	text_escape(text, value);
	buffer_u8(text, '\n');
}

static void add_start_line(struct buffer *text, uint64_t wall_time_ns)
{
	time_t seconds = (time_t)(wall_time_ns / NS_PER_S);
	struct tm fields;
	char date[64];

	if (wall_time_ns && localtime_r(&seconds, &fields) &&
	    strftime(date, sizeof(date), "%F %T %z", &fields))
		add_line(text, "Started:", date);
}

static void add_rate(struct buffer *text, const struct trigger *trigger)
{
	if (trigger->frequency_hz) {
		buffer_printf(text, " at %" PRIu64 " Hz", trigger->frequency_hz);
	} else if (trigger->period && trigger->unit == UNIT_BYTES) {
		/* The heap's interval may start smaller, and only its end is recorded. */
		buffer_text(text, " at an interval of up to ");
		units_add_amount(text, UNIT_BYTES, trigger->period);
	} else if (trigger->period && !length_is_known_for(trigger)) {
		buffer_printf(text, " with a period of %" PRIu64, trigger->period);
	}
}

static void add_trigger_line(struct buffer *text, const struct summary_trigger *counted)
{
	const struct trigger *trigger = &counted->trigger;

	buffer_printf(text, LABEL, "Event:");
	text_escape(text, trigger->name);
	add_rate(text, trigger);
	buffer_printf(text, ", %" PRIu64 " samples\n", counted->samples);
}

void info_text(const struct stage *summary_stage, struct buffer *text)
{
	const struct summary *summary = summary_of(summary_stage);
	const struct header *header = &summary->header;

	buffer_printf(text, LABEL "%s, version %" PRIu32 ", %s\n", "Format:", header->format,
		      header->format_version,
		      summary->complete ? "complete" : "not finished by its recorder");
	add_line(text, "Recorder:", header->recorder);
	add_line(text, "Backend:", header->backend);
	add_line(text, "Command:", header->command_line);
	add_line(text, "Host:", header->hostname);
	add_line(text, "Kernel:", header->kernel_release);
	add_line(text, "Architecture:", arch_name(header->arch));
	if (header->cpu_count)
		buffer_printf(text, LABEL "%" PRIu32 "\n", "CPUs:", header->cpu_count);
	if (header->stack_bytes)
		buffer_printf(text, LABEL "up to %" PRIu32 " bytes\n",
			      "Stack copy:", header->stack_bytes);
	add_start_line(text, header->wall_time_ns);
	buffer_printf(text, LABEL "%.3f s\n",
		      "Duration:", (double)summary_duration_ns(summary) / NS_PER_S);
	vector_for_each(trigger, &summary->triggers)
		add_trigger_line(text, trigger);
	buffer_printf(text, LABEL "%" PRIu64 ", and %" PRIu64 " lost\n",
		      "Samples:", summary->samples, summary->losses[LOSS_SAMPLES]);
	summary_explain(summary_stage, text);
	summary_explain_methods(summary, text);
}

static void add_string_field(struct buffer *json, const char *name, const char *value)
{
	buffer_printf(json, "  \"%s\": ", name);
	json_string(json, value);
	buffer_text(json, ",\n");
}

static void add_number_field(struct buffer *json, const char *name, uint64_t value)
{
	buffer_printf(json, "  \"%s\": %" PRIu64 ",\n", name, value);
}

static void add_header_fields(struct buffer *json, const struct header *header)
{
	add_string_field(json, "format", header->format);
	add_number_field(json, "format_version", header->format_version);
	add_string_field(json, "recorder", header->recorder);
	add_string_field(json, "backend", header->backend);
	add_string_field(json, "command_line", header->command_line);
	add_string_field(json, "hostname", header->hostname);
	add_string_field(json, "kernel_release", header->kernel_release);
	add_string_field(json, "arch", arch_name(header->arch));
	add_number_field(json, "cpus", header->cpu_count);
	add_number_field(json, "stack_bytes", header->stack_bytes);
	add_number_field(json, "wall_time_ns", header->wall_time_ns);
}

static void add_events_field(struct buffer *json, const struct summary *summary)
{
	buffer_text(json, "  \"events\": [");
	vector_for_each(counted, &summary->triggers) {
		const struct trigger *trigger = &counted->trigger;

		buffer_printf(json, "%s\n    {\"name\": ", trigger->id ? "," : "");
		json_string(json, trigger->name);
		buffer_printf(json, ", \"frequency_hz\": %" PRIu64 ", \"period\": %" PRIu64,
			      trigger->frequency_hz, trigger->period);
		buffer_printf(json, ", \"samples\": %" PRIu64 ", \"weight\": %" PRIu64 "}",
			      counted->samples, counted->weight);
	}
	buffer_text(json, "\n  ],\n");
}

void info_json(const struct summary *summary, struct buffer *json)
{
	static const char *const loss_names[LOSS_KIND_COUNT] = {
		[LOSS_SAMPLES] = "lost",
		[LOSS_STACK_BYTES] = "shortened_copies",
		[LOSS_RECORDS] = "lost_records",
		[LOSS_THROTTLES] = "throttles",
		[LOSS_32_BIT_CALLERS] = "callers_of_32_bit_code",
		[LOSS_SKIPPED_HITS] = "skipped_hits",
		[LOSS_SWITCHES] = "lost_switches",
		[LOSS_MISSED_TICKS] = "missed_ticks",
		[LOSS_RETURNS] = "unseen_returns",
		[LOSS_FREES] = "lost_frees",
		[LOSS_LIVE_BLOCKS] = "unwatched_blocks",
	};

	buffer_text(json, "{\n");
	add_header_fields(json, &summary->header);
	add_number_field(json, "duration_ns", summary_duration_ns(summary));
	buffer_printf(json, "  \"complete\": %s,\n", summary->complete ? "true" : "false");
	add_events_field(json, summary);
	add_number_field(json, "samples", summary->samples);
	add_number_field(json, "named_samples", summary->named_samples);
	for (enum loss_kind kind = 0; kind < LOSS_KIND_COUNT; kind++)
		add_number_field(json, loss_names[kind], summary->losses[kind]);
	buffer_text(json, "  \"stacks_by_method\": {");
	for (enum frame_method method = 0; method < FRAME_METHOD_COUNT; method++)
		buffer_printf(json, "%s\n    \"%s\": %" PRIu64, method ? "," : "",
			      frame_method_name(method), summary->stacks_by_method[method]);
	buffer_text(json, "\n  },\n");
	buffer_text(json, "  \"stack_ends\": {");
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		buffer_printf(json, "%s\n    \"%s\": %" PRIu64, end ? "," : "", stack_end_name(end),
			      summary->stack_ends[end]);
	buffer_text(json, "\n  }\n}\n");
}
