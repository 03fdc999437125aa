#include "pipeline/live/rotation.h"

#include <errno.h>
#include <sys/stat.h>

#include "core/clock.h"
#include "formats/recording.h"

#define NS_PER_CS (10 * NS_PER_MS)
#define CS_PER_S 100

/* Deadlines are whole intervals apart, so that the files' starts do not drift. */
static bool has_timed_out(struct rotation *rotation, uint64_t time_ns)
{
	uint64_t interval_ns = rotation->options->interval_ns;

	if (!rotation->deadline_ns)
		rotation->deadline_ns = time_ns + interval_ns;
	if (!interval_ns || time_ns < rotation->deadline_ns)
		return false;
	rotation->deadline_ns =
		time_ns + interval_ns - (time_ns - rotation->deadline_ns) % interval_ns;
	return true;
}

bool rotation_is_due(struct rotation *rotation, uint64_t time_ns)
{
	uint64_t size_bytes = rotation->options->size_bytes;

	if (!rotation_is_wanted(rotation->options))
		return false;
	return atomic_exchange(rotation->options->is_signalled, false) ||
	       has_timed_out(rotation, time_ns) ||
	       (size_bytes && rotation->destination->output.written >= size_bytes);
}

/* As in perf: the local time to a hundredth of a second. A name that is taken is passed over. */
static char *next_path(struct rotation *rotation)
{
	uint64_t stamp_cs = MAX(clock_ns(CLOCK_REALTIME) / NS_PER_CS, rotation->last_stamp_cs + 1);

	for (;; stamp_cs++) {
		time_t seconds = (time_t)(stamp_cs / CS_PER_S);
		char stamp[32], *path;
		struct stat status;
		struct tm local;

		strftime(stamp, sizeof(stamp), "%Y%m%d%H%M%S", localtime_r(&seconds, &local));
		if (asprintf(&path, "%s.%s%02u", rotation->destination->output.name, stamp,
			     (unsigned)(stamp_cs % CS_PER_S)) < 0)
			return NULL;
		rotation->last_stamp_cs = stamp_cs;
		if (lstat(path, &status))
			return path;
		free(path);
	}
}

/* Whatever collects the files may have taken the oldest already. */
static void forget_oldest(struct rotation *rotation)
{
	OWNED(free) char *oldest = rotation->paths.items[0];

	if (rotation->options->max_files && unlink(oldest) && errno != ENOENT)
		notes_add(rotation->options->notes, "cannot remove %s: %s", oldest,
			  strerror(errno));
	memmove(rotation->paths.items, rotation->paths.items + 1,
		--rotation->paths.count * sizeof(oldest));
}

struct error *rotation_finish_file(struct rotation *rotation)
{
	const struct output *output = &rotation->destination->output;
	OWNED(free) char *path = NULL;

	TRY(destination_close(rotation->destination));
	rotation->finished_bytes += output->written;
	if (!rotation_is_wanted(rotation->options))
		return NULL;
	path = next_path(rotation);
	TRY_ALLOC(path && vector_reserve(&rotation->paths, rotation->paths.count + 1));
	if (rename(output->name, path))
		return error_system(errno, "cannot rename %s to %s", output->name, path);
	rotation->paths.items[rotation->paths.count++] = TAKE(path);
	if (rotation->paths.count > MAX(rotation->options->max_files, 1))
		forget_oldest(rotation);
	notes_add(rotation->finished, "%s", rotation_newest(rotation));
	return NULL;
}

struct error *rotation_switch_file(struct rotation *rotation, uint64_t time_ns)
{
	TRY(recording_writer_end_file(rotation->writer, time_ns));
	TRY(rotation_finish_file(rotation));
	TRY(destination_reopen(rotation->destination));
	TRY(recording_writer_begin_file(rotation->writer));
	return destination_commit(rotation->destination);
}

bool rotation_is_full(const struct rotation *rotation)
{
	uint64_t written = rotation->finished_bytes + rotation->destination->output.written;

	return rotation->options->max_bytes && written >= rotation->options->max_bytes;
}

/* The writer puts out the header at once. Only with that does the file replace an earlier one. */
static struct error *commit_after_header(struct stage *stage, struct event *event)
{
	TRY(stage_pass(stage, event));
	if (event->type != EVENT_HEADER)
		return NULL;
	return destination_commit(container_of(stage, struct rotation, committer)->destination);
}

struct error *rotation_init(struct rotation *rotation, const struct rotation_options *options,
			    struct destination *destination)
{

	if (rotation_is_wanted(options) && !destination->temporary_path)
		return error_new(EINVAL,
				 "--switch-output renames files, and %s is not one: name a file "
				 "with -o",
				 destination->output.name);
	*rotation = (struct rotation){
		.sink = &rotation->committer,
		.options = options,
		.destination = destination,
		.committer.take = commit_after_header,
	};
	rotation->committer.next = rotation->writer =
		recording_writer_new(&destination->output, options->raw_stacks);
	TRY_ALLOC(rotation->writer);
	return NULL;
}

void rotation_deinit(struct rotation *rotation)
{
	stage_free(rotation->writer);
	vector_for_each(path, &rotation->paths)
		free(*path);
	vector_deinit(&rotation->paths);
}
