/*
 * Opens the perf events of the triggers and the side band for the targets, in one of two ways.
 *
 * On CPUs: each CPU gets one set of events, and the kernel or BPF lets only the targets through.
 * With BPF, the clocks and the hardware counters are always opened this way.
 *
 * On threads: each target thread gets events of its own on each CPU, which its descendants inherit.
 * These report nothing of other processes, so the side band uses this way if it can. It suits a
 * clock badly: each new thread starts a fresh period, and the timer is set anew at each context
 * switch.
 */
#pragma once

#include "sampler/backend.h"
#include "sampler/perf/disabled_leader.h"
#include "sampler/perf/hotplug.h"
#include "sampler/perf/mapping_alert.h"
#include "sampler/perf/side_band.h"
#include "sampler/perf/switch_events.h"
#include "sampler/targets/pid_filter.h"
#include "sampler/targets/targets.h"

struct attachment {
	const struct sampler_options *options;
	const id_list *online;
	struct cgroup cgroup;
	struct targets targets;	     /* as they were last listed */
	enum sampler_filter filter;  /* how the BPF programs pick the targets */
	struct perf_scope cpu_scope; /* of the events on CPUs */
	struct side_band side_band;
	struct mapping_alert alert;    /* its events are wherever the side band's are */
	struct disabled_leader leader; /* of those two, where they are on threads */
	struct switch_events switches;
	struct pid_filter pid_filter;
	struct hotplug hotplug;
};

/* Finds the targets, and chooses the filter. @attachment needs its deinit even if this fails. */
MUST_CHECK struct error *attachment_init(struct attachment *attachment,
					 const struct sampler_options *options,
					 const id_list *online);
void attachment_deinit(struct attachment *attachment);

/* Opens all the events, disabled. Those of a command are enabled by its exec. */
MUST_CHECK struct error *attachment_open(struct attachment *attachment, struct backend *backend);

/* Switches the side band and its alert on or off. */
MUST_CHECK struct error *attachment_switch_side_band(struct attachment *attachment, bool is_on);

/* Lists the targets anew, and lets their events through. */
MUST_CHECK struct error *attachment_refresh(struct attachment *attachment);

/* Opens the side band, and the events that go with it, for one more @scope. */
MUST_CHECK struct error *attachment_open_side_band(struct attachment *attachment,
						   const struct backend *backend,
						   struct perf_scope scope);

/* Makes one more thread a target, of the process @pid, while the recording runs. */
MUST_CHECK struct error *attachment_add_thread(struct attachment *attachment,
					       struct backend *backend, uint32_t pid, uint32_t tid);

/* Which events were open at some moment. To return to a mark closes those opened since. */
typedef VECTOR(struct attachment_count {
	struct perf_group *group;
	size_t count;
}) attachment_mark;

MUST_CHECK struct error *attachment_set_mark(struct attachment *attachment, struct backend *backend,
					     attachment_mark *mark);
void attachment_return_to_mark(const attachment_mark *mark);

/* Reopens what the kernel has taken away, and adds to the drained @batch what that has missed. */
MUST_CHECK struct error *reattach_lost_events(struct attachment *attachment,
					      struct backend *backend, struct batch *batch);
