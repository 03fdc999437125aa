/* What the browser shows, and where a live view gets newer profiles. */
#pragma once

#include "report/view.h"

/* The feed changes these fields when a newer profile takes the place of the last. */
struct browser_subject {
	const struct profile *profile;
	const struct view_options *options;
	const char *title;
	const char *symfs;	     /* or NULL */
	const struct stage *summary; /* or NULL */
	bool lacks_stack_ends;
	uint64_t duration_ns;
	uint64_t lost;
};

enum browser_news {
	BROWSER_NO_NEWS,
	BROWSER_NEW_PROFILE,
	BROWSER_ENDED,
};

/* What makes the view live. */
struct browser_feed {
	/* Asked ten times a second, unless the view is frozen. */
	struct error *(*poll)(struct browser_feed *feed, struct browser_subject *subject,
			      enum browser_news *news);
	/* Drops the samples so far. */
	void (*forget)(struct browser_feed *feed);
};
