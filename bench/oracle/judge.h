/* Unwinds the tracee at each stop, with CFI and with the CFI hidden, and counts how that went. */
#pragma once

#include "bench/oracle/tracee.h"
#include "bench/oracle/verdict.h"
#include "core/map.h"

/* What comes of a snapshot that has been cut short. */
enum cut {
	CUT_HARMLESS,  /* the same stack as from all of it */
	CUT_TRUNCATED, /* a part of the true stack, which says that it is truncated */
	CUT_WRONG,     /* anything else */
	CUT_COUNT,
};

/* One way of unwinding. */
struct contestant {
	const char *name;
	struct unwinder *unwinder;
	uint64_t counts[2][VERDICT_COUNT]; /* of ordinary steps, and while escaping */
	struct map faults[VERDICT_COUNT];  /* steps, by the id of the last true frame */
	uint64_t cuts[CUT_COUNT];
};

struct judge {
	FILE *log; /* if not NULL, gets both stacks at the first fault in each place */
	bool makes_cuts;
	unsigned seed; /* picks the steps whose snapshots are cut */
	struct tracee *tracee;
	struct code_source source;
	struct catalog catalog;
	struct store *store;
	struct space *space;
	uint64_t last_tag;
	struct contestant contestants[2];
};

/* @judge must be all zeros, but for its log, and whether and where it makes cuts. */
MUST_CHECK struct error *judge_init(struct judge *judge, struct tracee *tracee);
MUST_CHECK struct error *judge_stop(struct judge *judge);

/* Writes the counts, and the frames that could not be left, as JSON. */
void judge_print(const struct judge *judge, FILE *file);
void judge_deinit(struct judge *judge);
