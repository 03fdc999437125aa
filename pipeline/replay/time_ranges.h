/* The spans of time that --time names, in perf's forms. */
#pragma once

#include "core/error.h"
#include "core/vector.h"

struct time_range {
	uint64_t first_ns, last_ns; /* both within it */
	double from, to;	    /* shares of the recording, until they are resolved */
};

/* All zeros holds every time. */
struct time_ranges {
	VECTOR(struct time_range) ranges;
	bool is_relative;
};

/*
 * Takes "START,STOP" in seconds, either of which may be missing, and several of them with spaces
 * between; or "10%/2" for the second tenth and "5%-20%", and several of them with commas between.
 */
MUST_CHECK struct error *time_ranges_parse(struct time_ranges *times, const char *text);

/* Turns shares into times, given those of the recording's first and last samples. */
void time_ranges_resolve(struct time_ranges *times, uint64_t first_ns, uint64_t last_ns);

bool time_ranges_hold(const struct time_ranges *times, uint64_t time_ns);
void time_ranges_deinit(struct time_ranges *times);
