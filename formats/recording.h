/* dwprof's own file format, written and read as a stream of events. docs/format.md defines it. */
#pragma once

#include "core/catalog.h"
#include "core/stage.h"
#include "core/stream.h"

#define RECORDING_VERSION 1

/* How many bytes recording_has_magic() needs. */
#define RECORDING_MAGIC_SIZE 16

bool recording_has_magic(struct cursor start);

struct recording_writer_options {
	bool raw_stacks; /* keep snapshots, and the code that is in no file */
};

/*
 * A sink that writes to @output, which must outlive it. Every sample must have a stack. A chunk is
 * on its way to the disk within a second of its first event, as long as ticks keep coming.
 */
struct stage *recording_writer_new(struct output *output,
				   const struct recording_writer_options *options);

/* Completes the writer's file. Its output may then be given another descriptor... */
MUST_CHECK struct error *recording_writer_end_file(struct stage *writer, uint64_t time_ns);

/* ...on which this begins a recording that takes up from there, and can be read alone. */
MUST_CHECK struct error *recording_writer_begin_file(struct stage *writer);

/*
 * Gives the recording's events to @stage, without finishing it. A file that is cut short or damaged
 * gives its intact chunks, and a note that says how much was read.
 */
MUST_CHECK struct error *recording_read(struct input *input, struct catalog *catalog,
					struct stage *stage, struct notes *notes);

/* Puts just the recording's frames and their final names into @catalog, for a second pass. */
MUST_CHECK struct error *recording_read_names(struct input *input, struct catalog *catalog);
