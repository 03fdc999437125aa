/*
 * A stage takes events and passes events on. A sink is a stage with none after it.
 *
 * A stage may fill in an event before it passes it on, and passes on those that it has no use for.
 * Each embeds this struct, and is made by a function that returns NULL when memory runs out.
 */
#pragma once

#include "core/event.h"

struct stage {
	struct error *(*take)(struct stage *stage, struct event *event);
	/* Optional. Pass on or write out what is held. More events follow only in a new file. */
	struct error *(*finish)(struct stage *stage);
	void (*free)(struct stage *stage); /* NULL if free(3) is enough */
	/*
	 * For a stage of a live pipeline that keeps pointers to frames or symbols, or their ids.
	 * Drop them: the catalog is about to.
	 */
	struct error *(*forget_frames)(struct stage *stage);
	/*
	 * That may be followed by a sweep of the catalog. A stage that still points to the modules
	 * of mappings, or to the names of threads or cgroups, marks them here.
	 */
	void (*mark)(struct stage *stage);
	struct stage *next; /* not owned */
};

/* Allocates a @type, whose first member is its stage, with the rest as its initialiser. */
#define STAGE_NEW(type, ...)                                                  \
	({                                                                    \
		_Static_assert(offsetof(type, stage) == 0, "it comes first"); \
		type *made_ = malloc(sizeof(type));                           \
		if (made_)                                                    \
			*made_ = (type){ __VA_ARGS__ };                       \
		(struct stage *)made_;                                        \
	})

MUST_CHECK static inline struct error *stage_take(struct stage *stage, struct event *event)
{
	return stage->take(stage, event);
}

MUST_CHECK static inline struct error *stage_pass(struct stage *stage, struct event *event)
{
	return stage->next ? stage_take(stage->next, event) : NULL;
}

/* Finishes @stage and then each one after it. */
MUST_CHECK static inline struct error *stage_finish(struct stage *stage)
{
	for (; stage; stage = stage->next) {
		if (stage->finish)
			TRY(stage->finish(stage));
	}
	return NULL;
}

/* Frees this stage alone. */
static inline void stage_free(struct stage *stage)
{
	if (stage && stage->free)
		stage->free(stage);
	else
		free(stage);
}

DEFINE_OWNED(struct stage, stage_free)
