/* --launch: stops an Android app, and starts it again once it is being recorded. */
#pragma once

#include <pthread.h>

#include "cli/remote/link.h"

/* All zeros is one that does nothing. */
struct launch {
	struct link link;
	struct buffer script; /* starts the app */
	const char *package;
	int stop_fd;
	pthread_t thread;
	bool has_thread;
};

void launch_deinit(struct launch *launch);

/*
 * Finds the @activity, or the launcher's if that is empty, and then stops the app. If it is NULL
 * there is to be no launch. @device may name no transport, and is then this machine.
 */
MUST_CHECK struct error *launch_prepare(struct launch *launch, const struct remote_options *device,
					const char *package, const char *activity);

/* Starts the app on a thread, unless that has been done. A failure makes @stop_fd readable. */
MUST_CHECK struct error *launch_begin(struct launch *launch, int stop_fd);

/* Waits for that thread, and returns its failure. */
MUST_CHECK struct error *launch_finish(struct launch *launch);
