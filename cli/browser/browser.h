/* The terminal browser of `report` and `top`. A static build leaves it out. */
#pragma once

#include <stdatomic.h>

#include "cli/browser/subject.h"

#ifndef WITHOUT_NCURSES

/* Fails, with the reason, if the browser cannot be used here. */
MUST_CHECK struct error *browser_check(void);

/*
 * These take the terminal and give it back, while no other thread runs. Warnings wait until then.
 * @must_close is optional, and ends browser_run() once it is true.
 */
MUST_CHECK struct error *browser_open(const atomic_bool *must_close);
void browser_close(void);

/* Returns when the user leaves, or the @feed, which is optional, has ended. */
MUST_CHECK struct error *browser_run(struct browser_subject *subject, struct browser_feed *feed);

#else

static inline struct error *browser_check(void)
{
	return error_left_out("terminal browser");
}

static inline struct error *browser_open(const atomic_bool *must_close)
{
	return browser_check();
}

static inline void browser_close(void)
{
}

static inline struct error *browser_run(struct browser_subject *subject, struct browser_feed *feed)
{
	return browser_check();
}

#endif

static inline bool browser_is_usable(void)
{
	OWNED(error_free) struct error *error = browser_check();

	return !error;
}
