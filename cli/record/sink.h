/* The end of `record`'s pipeline: it counts, writes the files, and tells the user how it goes. */
#pragma once

#include "cli/record/request.h"
#include "pipeline/live/output.h"

struct record_sink {
	struct live_output output;
	const struct record_request *request;
	struct rotation *rotation;
	struct stage committer; /* follows the summary, for the first event only */
	struct stage *summary, *writer, *progress;
};

/* It writes to the destination of @rotation. All zeros needs no deinit, and allows one. */
MUST_CHECK struct error *record_sink_init(struct record_sink *sink,
					  const struct record_request *request,
					  struct rotation *rotation);
void record_sink_deinit(struct record_sink *sink);

/* Closes the last file, and prints the summary. */
MUST_CHECK struct error *record_sink_close(struct record_sink *sink);
