/* The processes that have an interpreter, as events tell of them. Each thread has its own list. */
#pragma once

#include "pipeline/track/process_table.h"
#include "runtimes/runtime.h"
#include "unwind/unwinder.h"

struct host {
	struct image *image; /* held, for the interpreter's sake */
	const struct interpreter *interpreter;
	uint64_t code_address;
	struct reader *reader; /* made for the first sample */
};

/* All zeros is an empty list. */
struct hosts {
	struct map by_pid;
	/* Of every process, since one may load an interpreter after its threads have started. */
	struct process_table *threads;
	frame_list frames;
};

static inline struct host *hosts_find(const struct hosts *hosts, uint32_t pid)
{
	return map_get(&hosts->by_pid, pid);
}

/* *@has_changed tells whether the event's process has gained or lost an interpreter. */
MUST_CHECK struct error *hosts_follow(struct hosts *hosts, const struct event *event,
				      bool *has_changed);

/* Turns to a sample of @host, and gives the hook by which to unwind it. */
MUST_CHECK struct error *host_begin(struct host *host, const struct event *event,
				    struct catalog *catalog, struct unwind_hook **hook);

/* Then puts the interpreter's calls in the place of its frames. The positions no longer apply. */
MUST_CHECK struct error *hosts_expand(struct hosts *hosts, struct host *host,
				      struct unwound *unwound);

void hosts_deinit(struct hosts *hosts);
