/* What a report can tell samples apart by. A set of keys is a mask of their BIT()s. */
#pragma once

#include "core/error.h"

enum sort_key {
	SORT_COMM,
	SORT_PID,
	SORT_TID,
	SORT_CGROUP,
	SORT_CPU,
	SORT_LOCK,
	SORT_DSO,
	SORT_SYMBOL,
	SORT_SRCLINE,
	SORT_SRCFILE,
	SORT_KEY_COUNT,
};

#define SORT_SAMPLE_KEY_NAMES "comm, pid, tid, cgroup, cpu, lock"
#define SORT_KEY_NAMES SORT_SAMPLE_KEY_NAMES ", dso, symbol, srcline and srcfile"

/* The keys that need debug information. */
#define SORT_SOURCE_KEYS (BIT(SORT_SRCLINE) | BIT(SORT_SRCFILE))

/* The keys that differ from frame to frame. The others describe a whole sample. */
#define SORT_FRAME_KEYS (BIT(SORT_DSO) | BIT(SORT_SYMBOL) | SORT_SOURCE_KEYS)

/* Distinct keys, in the order of their columns. */
struct sort_order {
	enum sort_key keys[SORT_KEY_COUNT];
	size_t count;
};

#define SORT_ORDER_DEFAULT ((struct sort_order){ { SORT_COMM, SORT_DSO, SORT_SYMBOL }, 3 })

/* As in perf, a name may be cut short: "sym" is "symbol". */
MUST_CHECK bool sort_key_find(const char *name, enum sort_key *key);

/* Parses the argument of --sort, such as "comm,dso". */
MUST_CHECK struct error *sort_order_parse(const char *list, struct sort_order *order);
uint32_t sort_order_mask(const struct sort_order *order);

/* The heading of the key's column. */
const char *sort_key_title(enum sort_key key);
