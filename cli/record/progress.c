#include "cli/record/progress.h"

#include <inttypes.h>

#include "cli/cli.h"
#include "core/text.h"
#include "pipeline/replay/replay.h"
#include "report/summary.h"

static double seconds_of(const struct summary *summary)
{
	return (double)summary_duration_ns(summary) / (double)NS_PER_S;
}

static void draw(struct progress *progress)
{
	const struct summary *summary = summary_of(progress->summary);
	struct buffer *line = &progress->line;

	line->size = 0;
	buffer_printf(line, "%.1f s, %" PRIu64 " samples, %" PRIu64 " lost, ", seconds_of(summary),
		      summary->samples, summary->losses[LOSS_SAMPLES]);
	cli_size_text(line, progress->rotation->destination->output.written);
	buffer_text(line, " (Ctrl-C stops)");
	cli_show_status(buffer_string(line));
}

static void erase(struct progress *progress)
{
	if (progress->line.size)
		cli_show_status("");
	progress->line.size = 0;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct progress *progress = container_of(stage, struct progress, stage);

	if (event->type == EVENT_TICK)
		draw(progress);
	else if (event->type == EVENT_END)
		erase(progress);
	return stage_pass(stage, event);
}

static void say_finished(struct notes *finished, const char *path)
{
	erase(container_of(finished, struct progress, finished));
	cli_say("wrote %s", path);
}

struct error *progress_init(struct progress *progress, struct rotation *rotation)
{
	*progress = (struct progress){ .rotation = rotation,
				       .summary = summary_stage_new(),
				       .stage = { .take = take, .next = rotation->sink },
				       .finished.emit = say_finished };
	TRY_ALLOC(progress->summary);
	progress->summary->next = cli_has_status_line() ? &progress->stage : rotation->sink;
	rotation->sink = progress->summary;
	rotation->finished = &progress->finished;
	return NULL;
}

void progress_deinit(struct progress *progress)
{
	erase(progress);
	buffer_deinit(&progress->line);
	stage_free(progress->summary);
}

static void add_next_command(struct buffer *text, const char *path)
{
	CLEANUP(buffer_deinit) struct buffer word = { 0 };

	if (strcmp(path, "-") == 0)
		return;
	buffer_printf(text, "Next: %sdwprof report", destination_needs_sudo(path) ? "sudo " : "");
	if (strcmp(path, REPLAY_DEFAULT_PATH) != 0) {
		text_quote_for_shell(&word, path);
		buffer_text(text, " -i ");
		text_escape(text, buffer_string(&word));
	}
	buffer_u8(text, '\n');
}

void progress_summarise(const struct progress *progress, const char *path)
{
	const struct summary *summary = summary_of(progress->summary);
	const struct rotation *rotation = progress->rotation;
	bool is_series = rotation_is_wanted(rotation->options);
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	buffer_printf(&text, "Recorded %" PRIu64 " sample%s in %.1f s to ", summary->samples,
		      summary->samples == 1 ? "" : "s", seconds_of(summary));
	text_escape(&text, rotation->destination->output.name);
	buffer_text(&text, is_series ? ".* (" : " (");
	cli_size_text(&text, rotation->finished_bytes);
	buffer_text(&text, ").\n");
	summary_explain(progress->summary, &text);
	add_next_command(&text, is_series ? rotation_newest(rotation) : path);
	fputs(buffer_string(&text), stderr);
}
