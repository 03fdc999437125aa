/*
 * Chooses stacks by what is in them. A profile is narrowed only once all is read, because a name
 * can arrive after the samples that use it.
 */
#pragma once

#include "report/profile.h"

#define SELECTION_KERNEL_KINDS BIT(FRAME_KERNEL)
#define SELECTION_USER_KINDS (BIT(FRAME_KIND_COUNT) - 1 - SELECTION_KERNEL_KINDS)

/* All zeros keeps everything but the machinery of runtimes. */
struct selection {
	/* Extended regular expressions that are looked for in the names of functions, or NULL. */
	const char *focus;  /* a stack stays only if it has such a function... */
	const char *ignore; /* ...and none of these */
	bool no_inline;	    /* inlined functions do not count */

	uint32_t kinds;		/* a mask of the kinds of frame to keep; 0 keeps all */
	uint32_t languages;	/* likewise, but a stack without such a frame goes */
	uint32_t hidden_leaves; /* a mask of kinds: a stack whose innermost frame is of one goes */
	bool prefers_waits;	/* if there are waits, the samples of other events go */
	bool shows_machinery;
};

/* Fails if an expression is malformed. */
MUST_CHECK struct error *selection_check(const struct selection *selection);

/* Afterwards the profile's stage must take no more samples. */
MUST_CHECK struct error *selection_apply(const struct selection *selection,
					 struct profile *profile);

/*
 * A stage for a sink that cannot wait. It passes on the samples that @focus and @ignore keep, by
 * the names that are known by then, and tells @notes if that is none. @selection must outlive it.
 */
MUST_CHECK struct error *selection_stage_new(const struct selection *selection,
					     struct catalog *catalog, struct notes *notes,
					     struct stage **stage);
