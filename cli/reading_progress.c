/* Shows on a terminal how far the reading of a file has come, once that has lasted a second. */
#include <inttypes.h>

#include "cli/reading.h"
#include "core/clock.h"
#include "core/text.h"

#define PATIENCE_NS NS_PER_S
#define REDRAW_NS (200 * NS_PER_MS)
#define SAMPLES_PER_LOOK 64

struct progress {
	struct stage stage;
	const char *path;
	uint64_t samples;
	uint64_t first_ns; /* the time of the first sample */
	uint64_t next_draw_ns;
	struct buffer line;
};

static void draw(struct progress *progress, uint64_t time_ns)
{
	struct buffer *line = &progress->line;

	line->size = 0;
	buffer_text(line, "Reading ");
	text_escape(line, text_basename(progress->path));
	buffer_printf(line, ": %" PRIu64 " samples, %.0f s of the recording", progress->samples,
		      (double)(time_ns - MIN(time_ns, progress->first_ns)) / NS_PER_S);
	cli_show_status(buffer_string(line));
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct progress *progress = container_of(stage, struct progress, stage);

	if (event->type != EVENT_SAMPLE)
		return stage_pass(stage, event);
	if (!progress->samples++)
		progress->first_ns = event->time_ns;
	if (progress->samples % SAMPLES_PER_LOOK == 0 &&
	    clock_ns(CLOCK_MONOTONIC) >= progress->next_draw_ns) {
		draw(progress, event->time_ns);
		progress->next_draw_ns = clock_ns(CLOCK_MONOTONIC) + REDRAW_NS;
	}
	return stage_pass(stage, event);
}

static void progress_deinit(struct progress *progress)
{
	if (progress->line.size)
		cli_show_status("");
	buffer_deinit(&progress->line);
}

struct error *reading_progress_run(const struct replay_options *options, struct catalog *catalog,
				   struct stage *sink)
{
	CLEANUP(progress_deinit)
	struct progress progress = {
		.stage = { .take = take, .next = sink },
		.path = replay_path(options->path),
		.next_draw_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS,
	};

	return replay_run(options, catalog, cli_has_status_line() ? &progress.stage : sink);
}
