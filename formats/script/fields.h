/* Which fields script text has: perf's defaults for each type of event, as -F changes them. */
#pragma once

#include <linux/perf_event.h>

#include "core/event.h"

enum script_field {
	SCRIPT_COMM = 1 << 0,
	SCRIPT_PID = 1 << 1,
	SCRIPT_TID = 1 << 2,
	SCRIPT_CPU = 1 << 3,
	SCRIPT_TIME = 1 << 4,
	SCRIPT_TOD = 1 << 5,
	SCRIPT_PERIOD = 1 << 6,
	SCRIPT_EVENT = 1 << 7,
	SCRIPT_TRACE = 1 << 8,
	SCRIPT_IP = 1 << 9, /* without it no frame is printed */
	SCRIPT_SYM = 1 << 10,
	SCRIPT_SYMOFF = 1 << 11,
	SCRIPT_DSO = 1 << 12,
	SCRIPT_SRCLINE = 1 << 13,
	SCRIPT_METHOD = 1 << 14,
	SCRIPT_END = 1 << 15,
	SCRIPT_LENGTH = 1 << 16,
	SCRIPT_LOCK = 1 << 17,
};

/* All zeros leaves the defaults. */
struct script_fields {
	struct script_field_changes {
		uint32_t removed, added;
	} by_type[PERF_TYPE_MAX];
};

/*
 * Applies the argument of -F. As in perf, "comm,tid" replaces the fields, "+pid,-period" changes
 * them, the two kinds do not mix, and a prefix such as "trace:" picks one type of event.
 */
MUST_CHECK struct error *script_fields_parse(struct script_fields *fields, const char *list);

/* Whether -F asked for @field, for any type of event. */
bool script_fields_add(const struct script_fields *fields, enum script_field field);

/* The set of enum script_field for the samples of @trigger. */
uint32_t script_fields_of(const struct script_fields *fields, const struct trigger *trigger,
			  bool shows_chains);
