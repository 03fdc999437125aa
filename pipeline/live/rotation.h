/*
 * The output of a live pipeline that writes a recording: into one file, or into a series of them.
 *
 * In a series, each finished file is renamed to PATH.TIMESTAMP, and can be read without the others.
 */
#pragma once

#include "core/stage.h"
#include "formats/destination.h"

/* All zeros writes one file, of any size. Each of the first three makes it a series. */
struct rotation_options {
	uint64_t interval_ns;
	uint64_t size_bytes;
	bool on_signal;
	uint32_t max_files; /* 0 keeps all */
	uint64_t max_bytes; /* in all the files, at which the recording ends; 0 sets no limit */
	bool raw_stacks;
	atomic_bool *is_signalled; /* in a series, setting it ends the current file */
	struct notes *notes;
};

static inline bool rotation_is_wanted(const struct rotation_options *options)
{
	return options->interval_ns || options->size_bytes || options->on_signal;
}

/* All zeros needs no deinit, and allows one. */
struct rotation {
	struct stage *sink;	/* takes the events; the caller may put stages in front of it */
	struct notes *finished; /* is told the path of each finished file of a series; optional */
	const struct rotation_options *options;
	struct destination *destination;
	struct stage committer, *writer;
	uint64_t deadline_ns;
	uint64_t last_stamp_cs;	 /* in the name of the newest file */
	VECTOR(char *) paths;	 /* of the finished files that may have to go, the oldest first */
	uint64_t finished_bytes; /* in all the finished files */
};

/* @destination must be open. It and @options must outlive the rotation. */
MUST_CHECK struct error *rotation_init(struct rotation *rotation,
				       const struct rotation_options *options,
				       struct destination *destination);
void rotation_deinit(struct rotation *rotation);

/* Whether the file is to end at @time_ns, and whether the whole recording is, for its size. */
bool rotation_is_due(struct rotation *rotation, uint64_t time_ns);
bool rotation_is_full(const struct rotation *rotation);

/* Ends the file, which has had every event up to @time_ns, and begins the next. */
MUST_CHECK struct error *rotation_switch_file(struct rotation *rotation, uint64_t time_ns);

/* Closes the current file. In a series it is renamed, and the oldest goes if there are too many. */
MUST_CHECK struct error *rotation_finish_file(struct rotation *rotation);

/* The path of the last finished file of a series. */
static inline const char *rotation_newest(const struct rotation *rotation)
{
	return rotation->paths.items[rotation->paths.count - 1];
}
