#include "cli/record/progress.h"

#include <inttypes.h>

#include "cli/cli.h"
#include "core/text.h"
#include "formats/destination.h"
#include "pipeline/replay/replay.h"
#include "report/summary.h"

struct progress_stage {
	struct stage stage;
	const struct summary *summary;
	const struct output *output;
	struct buffer line; /* as it stands on the screen */
};

static double seconds_of(const struct summary *summary)
{
	return (double)summary_duration_ns(summary) / (double)NS_PER_S;
}

static void draw(struct progress_stage *progress)
{
	const struct summary *summary = progress->summary;
	struct buffer *line = &progress->line;

	line->size = 0;
	buffer_printf(line, "%.1f s, %" PRIu64 " samples, %" PRIu64 " lost, ", seconds_of(summary),
		      summary->samples, summary->losses[LOSS_SAMPLES]);
	cli_size_text(line, progress->output->written);
	buffer_text(line, " (Ctrl-C stops)");
	cli_show_status(buffer_string(line));
}

static void erase(struct progress_stage *progress)
{
	if (progress->line.size)
		cli_show_status("");
	progress->line.size = 0;
}

void progress_erase(struct stage *stage)
{
	erase(container_of(stage, struct progress_stage, stage));
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct progress_stage *progress = container_of(stage, struct progress_stage, stage);

	if (event->type == EVENT_TICK)
		draw(progress);
	else if (event->type == EVENT_END)
		erase(progress);
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct progress_stage *progress = container_of(stage, struct progress_stage, stage);

	erase(progress);
	buffer_deinit(&progress->line);
	free(progress);
}

struct stage *progress_stage_new(const struct stage *summary, const struct output *output)
{
	struct progress_stage *progress = malloc(sizeof(*progress));

	if (!progress)
		return NULL;
	*progress = (struct progress_stage){ .stage = { .take = take, .free = free_stage },
					     .summary = summary_of(summary),
					     .output = output };
	return &progress->stage;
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

void progress_summarise(const struct stage *stage, const struct output *output, const char *path)
{
	const struct summary *summary = summary_of(stage);
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	buffer_printf(&text, "Recorded %" PRIu64 " sample%s in %.1f s to ", summary->samples,
		      summary->samples == 1 ? "" : "s", seconds_of(summary));
	text_escape(&text, output->name);
	buffer_text(&text, " (");
	cli_size_text(&text, output->written);
	buffer_text(&text, ").\n");
	summary_explain(stage, &text);
	add_next_command(&text, path);
	fputs(buffer_string(&text), stderr);
}
