/* The ids that --pid, --tid and --cpu name, and the times that --time does, in perf's forms. */
#pragma once

#include "core/error.h"
#include "core/vector.h"

struct closed_range {
	uint64_t first, last;
};

/* An empty one holds every number. */
typedef VECTOR(struct closed_range) range_list;

/* Both parsers add nothing if @text is NULL. This one takes such a list as "1,4-6". */
MUST_CHECK struct error *range_list_parse_ids(range_list *list, const char *option,
					      const char *text);

/*
 * Takes "START,STOP" in seconds, either of which may be missing, and several of them with spaces
 * between; or "10%/2" for the second tenth of @span and "5%-20%", and several with commas between.
 */
MUST_CHECK struct error *range_list_parse_times(range_list *list, const char *text,
						struct closed_range span);

bool range_list_holds(const range_list *list, uint64_t number);
