/* The sampled blocks of the heap that have not been freed, each with its named stack. */
#pragma once

#include "core/catalog.h"
#include "core/pairs.h"
#include "core/stage.h"

/* All zeros is an empty set. */
struct live_blocks {
	struct pairs blocks; /* by process and id */
	uint64_t expired_ns;
};

void live_blocks_deinit(struct live_blocks *live);

/* The two may come in either order: their times decide. */
MUST_CHECK struct error *live_blocks_allocate(struct live_blocks *live, const struct event *sample,
					      uint64_t id);
MUST_CHECK struct error *live_blocks_free(struct live_blocks *live, const struct event *event);

/* Call it now and then. It forgets the frees that no allocation can still be on its way for. */
MUST_CHECK struct error *live_blocks_expire(struct live_blocks *live, uint64_t now_ns);

/* What becomes of the blocks in a report. */
struct live_blocks_report {
	struct stage *stage; /* passes on their samples */
	uint32_t trigger;
	uint64_t start_ns; /* a sample has its allocation's time, or this if that is later */
	const struct map *doubted_pids; /* or NULL; their blocks count as LOSS_FREES too */
};

/* These give a sample for each block of one process, or of all, in the order of time. */
MUST_CHECK struct error *live_blocks_report_process(struct live_blocks *live, uint32_t pid,
						    const struct live_blocks_report *report);
MUST_CHECK struct error *live_blocks_report(struct live_blocks *live,
					    const struct live_blocks_report *report);

/* Makes the blocks point into @catalog, with copies of their frames and of their threads' names. */
MUST_CHECK struct error *live_blocks_move(struct live_blocks *live, struct catalog *catalog);
