#include "pipeline/replay/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include "formats/perf_data/reader.h"
#include "formats/recording.h"
#include "formats/text.h"
#include "formats/wrong_file.h"
#include "pipeline/language_stage.h"
#include "pipeline/replay/length_stage.h"
#include "pipeline/replay/stages.h"

const char *replay_path(const char *path)
{
	if (path)
		return path;
	return access(REPLAY_DEFAULT_PATH, F_OK) && !access("perf.data", F_OK)
		       ? "perf.data"
		       : REPLAY_DEFAULT_PATH;
}

static struct error *open_input(const char *path, int *fd)
{
	*fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (*fd >= 0)
		return NULL;
	if (errno == ENOENT)
		return error_new(
			ENOENT,
			"%s does not exist: make it with dwprof record, or name another file",
			path);
	if (errno == EACCES)
		return error_new(
			EACCES,
			"this user may not read %s: a recording is private to whoever made "
			"it, so use sudo or chown",
			path);
	return error_system(errno, "cannot open %s", path);
}

/* perf record --threads and --kcore make a folder, in which the file "data" has the header. */
static struct error *resolve_folder(const char **path, struct buffer *file)
{
	struct stat status;

	if (strcmp(*path, "-") == 0 || stat(*path, &status) != 0 || !S_ISDIR(status.st_mode))
		return NULL;
	buffer_printf(file, "%s/data", *path);
	if (access(buffer_string(file), F_OK) != 0 && errno == ENOENT)
		return error_new(EISDIR, "%s is a folder, and not one that perf record made",
				 *path);
	*path = buffer_string(file);
	return NULL;
}

static uint64_t time_written(const struct input *input)
{
	struct stat status;

	if (fstat(input->fd, &status) != 0 || !S_ISREG(status.st_mode))
		return 0;
	return status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
}

static struct error *read_perf_data(const char *path, struct input *input,
				    const struct pipeline_options *options, struct catalog *catalog,
				    struct stage *sink)
{
	CLEANUP(perf_metadata_deinit) struct perf_metadata metadata;
	CLEANUP(pipeline_deinit) struct pipeline pipeline = { 0 };
	struct pipeline_options common = *options;
	OWNED(free) char *copy = strdup(path);

	perf_metadata_init(&metadata, catalog);
	TRY_ALLOC(copy);
	common.kallsyms_path = NULL;
	common.search.names_as_perf = true;
	TRY(pipeline_init(&pipeline, &common, catalog, sink));
	TRY(pipeline_add_before_naming(&pipeline, simpleperf_stage_new(&metadata)));
	TRY(pipeline_add_before_naming(&pipeline, perf_name_stage_new(options, &metadata)));
	TRY(pipeline_add_first(&pipeline,
			       identify_stage_new(&pipeline, &metadata, time_written(input))));
	TRY(perf_data_read(input, strcmp(path, "-") ? dirname(copy) : NULL, &metadata,
			   pipeline.head, options->search.notes));
	return stage_finish(pipeline.head);
}

static struct error *read_recording(const struct replay_options *options, struct input *input,
				    struct pipeline *pipeline)
{
	if (options->names_first && input_is_seekable(input)) {
		TRY(recording_read_names(input, pipeline->catalog));
		TRY(input_seek(input, 0));
	}
	return recording_read(input, pipeline->catalog, pipeline->head, options->notes);
}

static struct error *read_text(struct input *input, struct catalog *catalog, struct stage *sink,
			       const struct replay_options *options)
{
	OWNED(stage_free)
	struct stage *languages = language_stage_new(options->languages, options->notes);
	struct cursor start;

	TRY(input_peek(input, WRONG_FILE_START_SIZE, &start));
	TRY(wrong_file_refuse_known(input->name, start));
	if (!text_could_start(start))
		return wrong_file_refuse(input->name);
	TRY_ALLOC(languages);
	languages->next = sink;
	TRY(text_read(input, catalog, languages, options->notes));
	return stage_finish(languages);
}

static struct error *replay_all(const struct replay_options *options, struct catalog *catalog,
				struct stage *sink)
{
	const struct pipeline_options stages = {
		.max_stack = options->max_stack ? options->max_stack + options->filter.skip : 0,
		.languages = options->languages,
		.kallsyms_path = options->kallsyms_path,
		.demangle = options->demangle,
		/* A recording ends with its own lines, so a sink that can wait spares the work. */
		.lines = lines_time_for(options->source_lines, options->names_first),
		.search = { .symfs = options->symfs,
			    .notes = options->notes,
			    .may_download = !options->stays_offline },
	};
	const char *path = replay_path(options->path);
	CLEANUP(pipeline_deinit) struct pipeline pipeline = { 0 };
	CLEANUP(input_deinit) struct input input = { 0 };
	CLEANUP(buffer_deinit) struct buffer file_in_folder = { 0 };
	OWNED(close) int fd = -1;
	struct cursor start;

	TRY(resolve_folder(&path, &file_in_folder));
	TRY(open_input(path, &fd));
	input = (struct input){ .fd = fd, .name = strcmp(path, "-") ? path : "standard input" };
	input.may_map = options->may_map;
	TRY(input_peek(&input, TEXT_START_SIZE, &start));
	if (perf_data_has_magic(start))
		return read_perf_data(path, &input, &stages, catalog, sink);
	if (!recording_has_magic(start))
		return read_text(&input, catalog, sink, options);
	TRY(pipeline_init(&pipeline, &stages, catalog, sink));
	TRY(read_recording(options, &input, &pipeline));
	return stage_finish(pipeline.head);
}

static bool is_pipe(const char *path)
{
	struct stat status;

	return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

/* A pass of its own, which unwinds no further than the leaf. It leaves a pipe unread. */
static struct error *skim(const char *path, struct stage *sink)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };

	if (is_pipe(path))
		return NULL;
	return replay_all(&(struct replay_options){ .path = path, .max_stack = 1 }, &catalog, sink);
}

struct wait_pieces replay_wait_pieces(const char *const *paths, size_t count)
{
	return (struct wait_pieces){ paths, count, skim };
}

struct span_finder {
	struct stage stage;
	struct closed_range span;
};

static struct error *widen_span(struct stage *stage, struct event *event)
{
	struct closed_range *span = &container_of(stage, struct span_finder, stage)->span;

	if (event->type == EVENT_SAMPLE) {
		span->first = MIN(span->first, event->time_ns);
		span->last = MAX(span->last, event->time_ns);
	}
	return NULL;
}

static struct error *find_span(const char *path, struct closed_range *span)
{
	struct span_finder finder = { .stage.take = widen_span, .span.first = UINT64_MAX };

	if (is_pipe(path))
		return error_new(ESPIPE, "the length of a recording in a pipe is not known: give "
					 "--time in seconds, or save it to a file first");
	TRY(skim(path, &finder.stage));
	*span = finder.span;
	span->first = MIN(span->first, span->last);
	return NULL;
}

struct error *replay_run(const struct replay_options *options, struct catalog *catalog,
			 struct stage *sink)
{
	const char *path = replay_path(options->path);
	const bool needs_lengths = filter_needs_lengths(&options->filter);
	CLEANUP(wait_pieces_deinit) struct wait_pieces own_pieces = replay_wait_pieces(&path, 1);
	OWNED(stage_free)
	struct stage *lengths =
		length_stage_new(options->pieces ?: &own_pieces, needs_lengths, options->notes);
	OWNED(stage_free) struct stage *losses = loss_stage_new(options->notes);
	OWNED(stage_free) struct stage *filter = NULL;
	OWNED(stage_free) struct stage *wakers = waker_stage_new();
	OWNED(stage_free) struct stage *recursion = recursion_stage_new();
	OWNED(stage_free) struct stage *proguard = NULL;
	struct closed_range span = { 0 };
	struct stage *head;

	if (options->proguard.count)
		TRY(proguard_stage_new(&options->proguard, catalog, options->notes, &proguard));
	if (filter_needs_span(&options->filter))
		TRY(find_span(path, &span));
	TRY(filter_stage_new(&options->filter, options->max_stack, span, options->notes, &filter));
	TRY_ALLOC(lengths && losses && wakers && recursion);
	recursion->next = sink;
	filter->next = options->sums_periods ? recursion : sink;
	lengths->next = filter;
	head = needs_lengths || options->gives_lengths ? lengths : filter;
	wakers->next = head;
	head = options->joins_wakers ? wakers : head;
	losses->next = head;
	head = options->sink_shows_losses ? head : losses;
	if (proguard)
		proguard->next = head;
	return replay_all(options, catalog, proguard ?: head);
}
