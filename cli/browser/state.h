/* The browser's state, which browser.c changes at each key and draw.c shows. */
#pragma once

#include "cli/browser/outline.h"
#include "cli/browser/pager.h"
#include "cli/browser/subject.h"

enum prompt {
	PROMPT_NONE,
	PROMPT_SEARCH,
	PROMPT_LIMIT,
};

struct browser {
	struct browser_subject *subject;
	struct browser_feed *feed; /* or NULL */
	struct outline outline;
	struct viewport viewport;
	enum prompt prompt;
	struct buffer limit; /* as typed so far */
	const char *message; /* shown until the next key */
	bool is_frozen;
	bool is_over;
};

/* How many entries fit the screen. */
size_t browser_list_height(void);
void browser_draw(struct browser *browser);

/* The other screens. Each returns when the user leaves it. */
MUST_CHECK struct error *dialog_help(const struct browser *browser);
MUST_CHECK struct error *dialog_info(const struct browser *browser);
MUST_CHECK struct error *dialog_annotate(const struct browser *browser,
					 const struct function *function);

/* Leaves a message if @row has no waits or calls. */
MUST_CHECK struct error *dialog_histogram(struct browser *browser, const struct row *row);

/* Gives NULL if none was chosen. */
MUST_CHECK struct error *dialog_choose_thread(const struct browser *browser,
					      const struct profile_context **thread);
