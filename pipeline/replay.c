#include "pipeline/replay.h"

#include <errno.h>
#include <fcntl.h>

#include "formats/recording.h"
#include "pipeline/pipeline.h"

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
		return error_new(ENOENT,
				 "%s does not exist: make it with dwprof record, or name another "
				 "file with -i",
				 path);
	if (errno == EACCES)
		return error_new(
			EACCES,
			"this user may not read %s: a recording is private to whoever made "
			"it, so use sudo or chown",
			path);
	return error_system(errno, "cannot open %s", path);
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

struct error *replay_run(const struct replay_options *options, struct catalog *catalog,
			 struct stage *sink)
{
	const struct pipeline_options stages = {
		.max_stack = options->max_stack,
		.demangle = options->demangle,
		.search = { .symfs = options->symfs, .notes = options->notes },
	};
	const char *path = replay_path(options->path);
	CLEANUP(pipeline_deinit) struct pipeline pipeline = { 0 };
	CLEANUP(input_deinit) struct input input = { 0 };
	OWNED(close) int fd = -1;

	TRY(open_input(path, &fd));
	input = (struct input){ .fd = fd, .name = strcmp(path, "-") ? path : "standard input" };
	TRY(pipeline_init(&pipeline, &stages, catalog, sink));
	TRY(read_recording(options, &input, &pipeline));
	return stage_finish(pipeline.head);
}
