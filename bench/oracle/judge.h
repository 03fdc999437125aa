/* Unwinds the tracee at each stop, with CFI and with the CFI hidden, and counts how that went. */
#pragma once

#include "bench/oracle/tracee.h"
#include "core/map.h"
#include "unwind/unwinder.h"

enum verdict {
	VERDICT_WHOLE, /* every frame is true, and it ends at the root */
	VERDICT_SHORT, /* every frame is true, and it says that some are missing */
	VERDICT_WRONG, /* a frame is false, or it claims a root that is none */
	VERDICT_COUNT,
};

/* One way of unwinding. */
struct contestant {
	const char *name;
	struct unwinder *unwinder;
	uint64_t counts[2][VERDICT_COUNT]; /* of ordinary steps, and while escaping */
	struct map faults[VERDICT_COUNT];  /* ordinary steps, by the id of the last true frame */
};

struct judge {
	FILE *log; /* if not NULL, gets both stacks at the first fault in each place */
	struct tracee *tracee;
	struct code_source source;
	struct catalog catalog;
	struct store *store;
	struct space *space;
	uint64_t last_tag;
	struct contestant contestants[2];
};

/* @judge must be all zeros, but for its log. */
MUST_CHECK struct error *judge_init(struct judge *judge, struct tracee *tracee);
MUST_CHECK struct error *judge_stop(struct judge *judge);

/* Writes the counts, and the frames that could not be left, as JSON. */
void judge_print(const struct judge *judge, FILE *file);
void judge_deinit(struct judge *judge);
