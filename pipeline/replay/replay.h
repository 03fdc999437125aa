/* The pipeline of every command that reads a file: from its bytes to named stacks. */
#pragma once

#include "core/catalog.h"
#include "core/stage.h"
#include "pipeline/replay/filter.h"
#include "pipeline/replay/proguard_stage.h"
#include "pipeline/replay/wait_pieces.h"

#define REPLAY_DEFAULT_PATH "dwprof.data"

struct replay_options {
	const char *path;  /* "-" is standard input; NULL is dwprof.data, or else perf.data */
	const char *symfs; /* a folder in which to look for modules first, or NULL */
	const char *kallsyms_path; /* the sampled kernel's symbols, or NULL */
	struct proguard_paths proguard;
	struct filter_options filter;
	struct language_choice languages;
	uint32_t max_stack; /* keep this many of the innermost frames; 0 keeps all */
	bool may_map;	    /* see struct input */
	bool demangle;
	bool source_lines;  /* look for the inlined frames and lines that the file does not hold */
	bool names_first;   /* the sink uses names as samples arrive, so read ahead for late ones */
	bool sums_periods;  /* the sink does, so a call's is to lack that of its recursive calls */
	bool joins_wakers;  /* the sink takes a waker with its wait, not as a sample of its own */
	bool stays_offline; /* asks no debuginfod server */
	bool sink_shows_losses;	    /* so no note is needed */
	bool gives_lengths;	    /* of waits and calls, even if the filter needs none */
	struct wait_pieces *pieces; /* of all the files that are read together; NULL if it is one */
	struct notes *notes;
};

/* Gives the file's events to @sink, with a stack in every sample, and finishes it. */
MUST_CHECK struct error *replay_run(const struct replay_options *options, struct catalog *catalog,
				    struct stage *sink);

/* For @count @paths, which must outlive the result. */
struct wait_pieces replay_wait_pieces(const char *const *paths, size_t count);

/* The path that replay_run() reads for @path. */
const char *replay_path(const char *path);
