/*
 * Attaches to the processes of an Android app that start during a recording.
 *
 * Root may sample the zygotes, so each new process inherits its events and is seen from its fork.
 * The filter (targets/app_filter.h) drops those that become other apps. The app's own user may
 * sample a process only once that has the same user id, and so has to keep searching /proc for one.
 */
#pragma once

#include "sampler/attachment.h"
#include "sampler/targets/app_filter.h"
#include "sampler/targets/app_search.h"
#include "sampler/unsampled.h"

/* Its owner sets the first three fields, and the timer to -1. Without an app it does nothing. */
struct app_follower {
	struct attachment *attachment;
	struct backend *backend;
	struct unsampled *unsampled;
	int timer_fd; /* becomes readable when a search is due */

	struct app_search search;
	struct app_filter filter;
	id_list running; /* the targets that have the app's name */
	bool has_started;
	bool follows_zygote;
};

/* Call it right after attachment_open(), whose targets it takes over. */
MUST_CHECK struct error *app_follower_init(struct app_follower *follower);
void app_follower_deinit(struct app_follower *follower);

/* The first search, once the events are enabled. */
MUST_CHECK struct error *app_follower_start(struct app_follower *follower);

/* Filters the drained and sorted @batch, which reaches to @now_ns, and adds the new targets. */
MUST_CHECK struct error *app_follower_follow(struct app_follower *follower, struct batch *batch,
					     uint64_t now_ns);

static inline bool app_follower_is_waiting(const struct app_follower *follower)
{
	return follower->filter.package && !follower->has_started;
}

static inline bool app_follower_has_ended(const struct app_follower *follower)
{
	return follower->has_started && !follower->running.count;
}
