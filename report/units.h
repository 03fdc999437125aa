/* How each unit of a trigger's periods is shown, in every view and export. */
#pragma once

#include "core/buffer.h"
#include "core/trigger.h"

/* A multiple of a unit, such as a millisecond. */
struct unit_scale {
	uint64_t size;
	const char *suffix; /* with its space; empty for a bare number */
};

struct unit_style {
	struct unit_scale scales[5]; /* for a single amount: ascending, and ended by zeros */
	struct unit_scale column;    /* for a table's columns */
	struct unit_scale total;     /* for the line under a report's heading */
	const char *noun;	     /* follows a bare number where that would be unclear */
	const char *pprof, *speedscope, *firefox; /* what those formats call the unit */
};

extern const struct unit_style unit_styles[UNIT_COUNT];

/* Adds @weight for a person to read, such as "1.250 s" or "830". */
void units_add_amount(struct buffer *text, enum trigger_unit unit, uint64_t weight);
