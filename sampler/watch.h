/*
 * A watch reports the mappings, forks, execs and exits of chosen processes, and takes no samples.
 *
 * Its events are on the CPUs, so a process costs no descriptor and can be added at any time.
 * Records of other processes are dropped.
 */
#pragma once

#include <poll.h>

#include "core/batch.h"

#define WATCH_ALL UINT32_MAX

struct watch;
typedef VECTOR(struct pollfd) poll_list;

MUST_CHECK struct error *watch_new(struct watch **watch);
void watch_free(struct watch *watch);
DEFINE_OWNED(struct watch, watch_free)

/* Adds the descriptors that poll as readable when there is something to drain. */
MUST_CHECK struct error *watch_list_fds(const struct watch *watch, poll_list *fds);

/* Fills the empty @batch, in order, with what has happened up to the present, @now_ns. */
MUST_CHECK struct error *watch_drain(struct watch *watch, struct batch *batch, uint64_t *now_ns);

/*
 * Adds a process and its descendants, or WATCH_ALL, and puts their state at the end of @batch.
 * That must be the last drain's, with its @now_ns, so that no change falls between the two.
 */
MUST_CHECK struct error *watch_add(struct watch *watch, uint32_t pid, uint64_t now_ns,
				   struct batch *batch);
