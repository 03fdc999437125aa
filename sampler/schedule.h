/* The times at which sampling starts and stops by itself, as -D gives them. */
#pragma once

#include "sampler/options.h"

enum schedule_step {
	SCHEDULE_WAIT, /* nothing is due */
	SCHEDULE_ENABLE,
	SCHEDULE_DISABLE,
	SCHEDULE_STOP, /* the last window is over */
};

struct schedule {
	int fd; /* a timer that polls as readable when a step is due; or -1 */
	const time_windows *windows;
	uint64_t origin_ns;
	size_t next_edge; /* window N starts at edge 2N, and ends at the one after it */
};

#define SCHEDULE_INIT ((struct schedule){ .fd = -1 })

/* The @windows count from now, and must outlive it. The caller enables one that starts at 0. */
MUST_CHECK struct error *schedule_start(struct schedule *schedule, const time_windows *windows);
void schedule_deinit(struct schedule *schedule);

/* Takes the next step, if it is due. */
enum schedule_step schedule_next(struct schedule *schedule);
