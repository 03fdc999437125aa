/* The stage with which every reader chooses samples, and the frames that it keeps of each. */
#pragma once

#include "core/stage.h"
#include "pipeline/replay/range_list.h"

/* Lists have commas between their items, as on the command line. NULL lets everything pass. */
struct filter_options {
	const char *comms;
	const char *dsos;   /* paths or file names, of the innermost frame that is kept */
	const char *events; /* "cycles" stands for "cycles:u" too */
	const char *pids;   /* numbers, and ranges such as 2-5 */
	const char *tids;
	const char *cpus;
	const char *times; /* see range_list_parse_times() */
	const char *locks; /* names of variables, with an offset or for any; or addresses */
	uint32_t skip;	   /* drop this many of the innermost frames */

	/* The least and the greatest length of a single wait or call: see length_parse(). */
	const char *min_length, *max_length;
	/* With either of those or this, the events that have no lengths go... */
	bool wants_only_lengths;
	bool keeps_cpu_time; /* ...unless this is set */
};

/* Finds what is malformed in @options. */
MUST_CHECK struct error *filter_check(const struct filter_options *options);

/* Whether times are given as shares of the recording, so that the stage needs its span. */
bool filter_needs_span(const struct filter_options *options);

/* Whether the samples must have been through the length stage. */
bool filter_needs_lengths(const struct filter_options *options);

/*
 * Keeps @max_stack frames after those that are skipped, or all for 0. Triggers that are not chosen
 * go too, and the others get new ids; finishing fails if none was chosen. It tells @notes, unless
 * that is NULL, if it has left out every sample. The strings of @options must outlive the stage.
 * @span has the times of the first and the last sample.
 */
MUST_CHECK struct error *filter_stage_new(const struct filter_options *options, uint32_t max_stack,
					  struct closed_range span, struct notes *notes,
					  struct stage **stage);
