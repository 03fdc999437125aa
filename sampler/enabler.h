/* Enables and disables the triggers: at the start and the end, and when -D or --control says so. */
#pragma once

#include "sampler/backend.h"
#include "sampler/control.h"
#include "sampler/schedule.h"
#include "sampler/wait_joiner.h"

/* Its owner sets all but the last two fields, opens the control and starts the schedule. */
struct enabler {
	const struct sampler_options *options;
	struct trigger_set *trigger_set;
	struct backend *backend;
	struct perf_group *switch_events;
	struct wait_joiner *joiner;
	struct batch *early; /* for what has to leave the rings meanwhile */
	struct schedule schedule;
	struct control control;

	bool has_sampled;     /* some trigger has been enabled */
	bool is_told_to_stop; /* by the schedule or the control */
};

/* Enables the triggers, unless they are to wait. */
MUST_CHECK struct error *enabler_start(struct enabler *enabler);

/* Does what has come due, and what has been asked for. */
MUST_CHECK struct error *enabler_follow(struct enabler *enabler);

/* Disables the triggers for good. */
MUST_CHECK struct error *enabler_stop(struct enabler *enabler);
void enabler_deinit(struct enabler *enabler);
