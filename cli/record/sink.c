#include "cli/record/sink.h"

#include "cli/cli.h"
#include "cli/record/progress.h"
#include "formats/recording.h"
#include "report/summary.h"

static bool is_due(struct live_output *output, uint64_t time_ns)
{
	return rotation_is_due(container_of(output, struct record_sink, output)->rotation, time_ns);
}

static bool is_full(struct live_output *output)
{
	const struct record_sink *sink = container_of(output, struct record_sink, output);
	const struct rotation *rotation = sink->rotation;

	return sink->request->max_bytes &&
	       rotation->archived_bytes + rotation->destination->output.written >=
		       sink->request->max_bytes;
}

static struct error *archive(struct record_sink *sink)
{
	TRY(rotation_archive(sink->rotation));
	if (sink->progress)
		progress_erase(sink->progress);
	if (!sink->request->is_quiet)
		cli_say("wrote %s", rotation_newest(sink->rotation));
	return NULL;
}

static struct error *switch_file(struct live_output *output, uint64_t time_ns)
{
	struct record_sink *sink = container_of(output, struct record_sink, output);

	TRY(recording_writer_end_file(sink->writer, time_ns));
	TRY(archive(sink));
	TRY(destination_reopen(sink->rotation->destination));
	TRY(recording_writer_begin_file(sink->writer));
	return destination_commit(sink->rotation->destination);
}

/* The writer puts out the header at once. Only with that does the file displace an earlier one. */
static struct error *commit_after_header(struct stage *stage, struct event *header)
{
	struct record_sink *sink = container_of(stage, struct record_sink, committer);

	TRY(stage_pass(stage, header));
	sink->summary->next = stage->next;
	return destination_commit(sink->rotation->destination);
}

struct error *record_sink_init(struct record_sink *sink, const struct record_request *request,
			       struct rotation *rotation)
{
	const struct recording_writer_options format = { .raw_stacks = request->raw_stacks };
	struct output *output = &rotation->destination->output;

	*sink = (struct record_sink){ .request = request,
				      .rotation = rotation,
				      .summary = summary_stage_new(),
				      .writer = recording_writer_new(output, &format) };
	TRY_ALLOC(sink->summary && sink->writer);
	sink->output = (struct live_output){ sink->summary, is_due, switch_file, is_full };
	sink->summary->next = &sink->committer;
	sink->committer = (struct stage){ .take = commit_after_header, .next = sink->writer };
	if (!request->is_quiet && cli_has_status_line()) {
		sink->progress = sink->committer.next = progress_stage_new(sink->summary, output);
		TRY_ALLOC(sink->progress);
		sink->progress->next = sink->writer;
	}
	return NULL;
}

void record_sink_deinit(struct record_sink *sink)
{
	stage_free(sink->progress);
	stage_free(sink->writer);
	stage_free(sink->summary);
}

struct error *record_sink_close(struct record_sink *sink)
{
	struct destination *destination = sink->rotation->destination;
	const char *path = sink->request->output_path;
	CLEANUP(buffer_deinit) struct buffer pattern = { 0 };
	struct output all = { .name = destination->output.name };

	if (is_full(&sink->output) && !sink->request->is_quiet)
		cli_say("the recording has reached --max-size");
	if (rotation_is_wanted(&sink->request->rotation)) {
		TRY(archive(sink));
		buffer_printf(&pattern, "%s.*", path);
		all.name = buffer_string(&pattern);
		all.written = sink->rotation->archived_bytes;
		path = rotation_newest(sink->rotation);
	} else {
		TRY(destination_close(destination));
		all.written = destination->output.written;
	}
	if (!sink->request->is_quiet)
		progress_summarise(sink->summary, &all, path);
	return NULL;
}
