/* The pipeline that looks at a process once: from ptrace to a named stack for each thread. */
#pragma once

#include "core/catalog.h"
#include "core/stage.h"
#include "sampler/ptrace/ptrace_sampler.h"

struct inspect_options {
	struct ptrace_options ptrace;
	struct language_choice languages;
	bool demangle;
	bool source_lines;
};

/* Gives @sink a sample with addresses for each thread, once all run again, and finishes it. */
MUST_CHECK struct error *inspect_run(const struct inspect_options *options, struct catalog *catalog,
				     struct stage *sink);
