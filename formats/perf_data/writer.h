/* Events as perf.data, with whole call chains in place of copies of the stack. */
#pragma once

#include "core/stage.h"
#include "core/stream.h"

struct perf_writer_options {
	bool is_pipe; /* perf's pipe mode; otherwise @output must be a new regular file */
	struct notes *notes;
};

/* A sink that writes to @output, which must outlive it. Samples must have their @addresses. */
struct stage *perf_writer_new(struct output *output, const struct perf_writer_options *options);
