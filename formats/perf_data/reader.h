/* Reads what perf record or simpleperf record wrote, as events. docs/perf-data.md says what. */
#pragma once

#include "formats/perf_data/metadata.h"

/* Also true of the variants that perf_data_read() refuses, such as big-endian files. */
bool perf_data_has_magic(struct cursor start);

/*
 * Gives the file's events to @stage in the order of their times, without finishing it. @metadata
 * starts empty, and holds what the file has said so far whenever an event is given. @folder is the
 * path of the folder that the file is in, or NULL.
 *
 * A file that is cut short or damaged gives its whole samples. Notes tell of all that is left out.
 */
MUST_CHECK struct error *perf_data_read(struct input *input, const char *folder,
					struct perf_metadata *metadata, struct stage *stage,
					struct notes *notes);
