#include "report/export/pprof_limits.h"

#include <errno.h>

#include "report/export/pprof.h"
#include "report/thin.h"

/* Names do not shrink in step with the stacks, so each try aims this far below the limit. */
#define MARGIN 0.9

/* Gives the share of the stacks that the limits have room for: 1 if the profile fits. */
static struct error *find_room(const struct view *view, const char *comment,
			       struct pprof_limits limits, double *room)
{
	size_t count = view->profile->stacks.count, size;

	*room = 1;
	if (limits.samples && count > limits.samples) {
		*room = (double)limits.samples / (double)count;
	} else if (limits.bytes) {
		TRY(pprof_measure(view, comment, &size));
		if (size > limits.bytes)
			*room = MARGIN * limits.bytes / (double)size;
	}
	return NULL;
}

/* @thinned shares all but its stacks with the profile of @whole. */
static struct error *write_thinned(const struct view *whole, struct pprof_limits limits,
				   double room, struct profile *thinned, struct output *output)
{
	const struct profile *profile = whole->profile;
	size_t parts = profile->stacks.count;
	struct view view = *whole;
	char comment[128];

	view.profile = thinned;
	while (room < 1) {
		if (parts <= 1)
			return error_new(EFBIG, "even one stack of each event is past the limits");
		parts = MAX((size_t)(room * (double)parts), 1);
		TRY_ALLOC(thin_stacks(profile, parts, thinned));
		snprintf(comment, sizeof(comment),
			 "Thinned to fit a collector: %zu stacks carry the cost of all %zu",
			 thinned->stacks.count, profile->stacks.count);
		TRY(find_room(&view, comment, limits, &room));
	}
	return pprof_write_with_comment(&view, comment, output);
}

struct error *pprof_write_within(const struct view *view, struct pprof_limits limits,
				 struct output *output)
{
	struct profile thinned = *view->profile;
	struct error *error;
	double room;

	TRY(find_room(view, "", limits, &room));
	if (room == 1)
		return pprof_write(view, output);
	memset(&thinned.stacks, 0, sizeof(thinned.stacks));
	error = write_thinned(view, limits, room, &thinned, output);
	vector_deinit(&thinned.stacks);
	return error;
}
