/*
 * Lets through only the events of an Android app, of all that descend from a zygote.
 *
 * A zygote's child runs for some time before its name says whose it is. Until then it is a
 * candidate, and its events are held back. If it takes the app's name they are all delivered, late,
 * and otherwise they are dropped. A zygote itself stays a candidate for ever.
 */
#pragma once

#include "core/batch.h"
#include "core/map.h"
#include "sampler/options.h"

enum app_role {
	APP_ROLE_NONE,
	APP_ROLE_TARGET,
	APP_ROLE_CANDIDATE,
	APP_ROLE_BYSTANDER,
	APP_ROLE_UNREACHABLE, /* no events could be opened on it */
};

struct app_candidate {
	uint32_t pid, parent_pid;
	bool has_news; /* since its name was last read */
	struct batch held;
	size_t held_bytes;
	uint64_t lost; /* samples for which there was no room */
};

/* All zeros but for the package is a new one. */
struct app_filter {
	const char *package;
	struct map roles;			 /* by pid */
	VECTOR(struct app_candidate) candidates; /* parents first */
	id_list ended;
};

void app_filter_deinit(struct app_filter *filter);

static inline enum app_role app_filter_role(const struct app_filter *filter, uint32_t pid)
{
	return map_get_number(&filter->roles, pid);
}

MUST_CHECK struct error *app_filter_add(struct app_filter *filter, uint32_t pid,
					uint32_t parent_pid, enum app_role role);

/* Leaves in the sorted @batch only the events of targets, and those of no process. */
MUST_CHECK struct error *app_filter_apply(struct app_filter *filter, struct batch *batch);

/*
 * Reads the names of the candidates that have had events, or of all if @is_thorough. Those that
 * turn out to be targets are described in @batch, which reaches to @now_ns, and get their events.
 * Adds to @decided the processes that are no longer candidates.
 */
MUST_CHECK struct error *app_filter_decide(struct app_filter *filter, bool is_thorough,
					   struct batch *batch, uint64_t now_ns, id_list *decided);

/* Forgets the processes that had ended by the last call. A drain must come between the two. */
MUST_CHECK struct error *app_filter_forget_ended(struct app_filter *filter);
