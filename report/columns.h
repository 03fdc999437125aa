/* The columns of a table of rows: the argument of `perf report -F`. */
#pragma once

#include "report/sort_key.h"

/* A column is one of these costs, or else an enum sort_key. */
enum {
	COLUMN_CHILDREN = SORT_KEY_COUNT,
	COLUMN_SELF,
	COLUMN_SAMPLES,
	COLUMN_PERIOD,
	COLUMN_COUNT,
};

/* Distinct columns, in order. All zeros is none. */
struct columns {
	uint8_t items[COLUMN_COUNT];
	size_t count;
};

static inline bool column_is_key(unsigned column)
{
	return column < SORT_KEY_COUNT;
}

bool columns_have(const struct columns *columns, unsigned column);

/* These add at the end, and skip what is there already. */
void columns_add(struct columns *columns, unsigned column);
void columns_add_keys(struct columns *columns, const struct sort_order *order);
MUST_CHECK struct error *columns_parse(struct columns *columns, const char *list);

/* The sort keys among @columns. */
struct sort_order columns_keys(const struct columns *columns);
