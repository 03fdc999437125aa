#include "formats/script/preamble.h"

#include <inttypes.h>
#include <time.h>

#include "core/text.h"

static void add_fact(struct buffer *to, const char *name, const char *value)
{
	if (!value || !*value)
		return;
	buffer_printf(to, "# %s : ", name);
	text_escape(to, value);
	buffer_u8(to, '\n');
}

void script_preamble_begin(struct buffer *to, const struct header *header)
{
	time_t seconds = (time_t)(header->wall_time_ns / NS_PER_S);
	struct tm parts;
	char date[64];

	buffer_text(to, "# ========\n");
	if (seconds && localtime_r(&seconds, &parts) &&
	    strftime(date, sizeof(date), "%a %b %e %T %Y", &parts))
		add_fact(to, "captured on   ", date);
	add_fact(to, "hostname", header->hostname);
	add_fact(to, "os release", header->kernel_release);
	add_fact(to, "recorder", header->recorder);
	if (header->arch != ARCH_UNKNOWN)
		add_fact(to, "arch", arch_name(header->arch));
	if (header->cpu_count)
		buffer_printf(to, "# nrcpus avail : %" PRIu32 "\n", header->cpu_count);
	add_fact(to, "cmdline", header->command_line);
}

void script_preamble_add_trigger(struct buffer *to, const struct trigger *trigger)
{
	buffer_text(to, "# event : name = ");
	text_escape(to, trigger->name);
	buffer_printf(to,
		      ", type = %" PRIu32 ", config = %#" PRIx64
		      ", { sample_period, sample_freq } = %" PRIu64 "%s\n",
		      trigger->perf_type, trigger->perf_config,
		      trigger->frequency_hz ? trigger->frequency_hz : trigger->period,
		      trigger->frequency_hz ? ", freq = 1" : "");
}

void script_preamble_end(struct buffer *to)
{
	buffer_text(to, "# ========\n#\n");
}

struct preamble_stage {
	struct stage stage;
	struct buffer *to;
};

static struct error *take(struct stage *stage, struct event *event)
{
	struct buffer *to = container_of(stage, struct preamble_stage, stage)->to;

	if (event->type == EVENT_HEADER)
		script_preamble_begin(to, &event->header);
	else if (event->type == EVENT_TRIGGER)
		script_preamble_add_trigger(to, &event->trigger);
	return stage_pass(stage, event);
}

static struct error *finish(struct stage *stage)
{
	struct buffer *to = container_of(stage, struct preamble_stage, stage)->to;

	script_preamble_end(to);
	TRY_ALLOC(!to->failed);
	return NULL;
}

struct stage *script_preamble_stage_new(struct buffer *to)
{
	return STAGE_NEW(struct preamble_stage, { take, finish }, to);
}
