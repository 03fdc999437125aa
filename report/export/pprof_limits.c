#include "report/export/pprof_limits.h"

#include <errno.h>

#include "report/export/pprof.h"
#include "report/thin.h"

/* Names do not shrink in step with the stacks, so each try aims this far below the limit. */
#define MARGIN 0.9

/* Gives the share of the stacks that the limits have room for: 1 if the profile fits. */
static struct error *find_room(const struct view *view, struct pprof_limits limits, double *room)
{
	size_t count = view->profile->stacks.count, size;

	*room = 1;
	if (limits.samples && count > limits.samples) {
		*room = (double)limits.samples / (double)count;
	} else if (limits.bytes) {
		TRY(pprof_measure(view, &size));
		if (size > limits.bytes)
			*room = MARGIN * limits.bytes / (double)size;
	}
	return NULL;
}

/* A thinned profile shares all but its stacks with the whole one. */
static void thinned_deinit(struct profile *thinned)
{
	vector_deinit(&thinned->stacks);
}

struct error *pprof_write_within(const struct view *view, struct pprof_limits limits,
				 struct output *output)
{
	const struct profile *profile = view->profile;
	CLEANUP(thinned_deinit) struct profile thinned = *profile;
	size_t parts = profile->stacks.count;
	struct view fitted = *view;
	char comment[128];
	double room;

	memset(&thinned.stacks, 0, sizeof(thinned.stacks));
	TRY(find_room(view, limits, &room));
	while (room < 1) {
		if (parts <= 1)
			return error_new(EFBIG, "even one stack of each event is past the limits");
		parts = MAX((size_t)(room * (double)parts), 1);
		TRY_ALLOC(thin_stacks(profile, parts, &thinned));
		snprintf(comment, sizeof(comment),
			 "Thinned to fit a collector: %zu stacks carry the cost of all %zu",
			 thinned.stacks.count, profile->stacks.count);
		fitted.profile = &thinned;
		fitted.comment = comment;
		TRY(find_room(&fitted, limits, &room));
	}
	return pprof_write(&fitted, output);
}
