/*
 * Puts the triggers and the side band on the targets, in one of two ways.
 *
 * On threads: each target thread gets events of its own on each CPU, which its descendants inherit.
 * Bystanders are not disturbed, but threads cost descriptors.
 *
 * On CPUs: each CPU gets one set of events, and the kernel or BPF lets only the targets through.
 * The triggers may be there while the side band is on threads.
 */
#pragma once

#include "sampler/backend.h"
#include "sampler/hotplug.h"
#include "sampler/members.h"
#include "sampler/side_band.h"
#include "sampler/switch_events.h"
#include "sampler/targets.h"

struct attachment {
	const struct sampler_options *options;
	const id_list *online;
	struct cgroup cgroup;
	struct targets targets;	    /* as they were last listed */
	enum sampler_filter filter; /* what BPF has to do, if it is there */
	bool is_crowded;	    /* the targets have too many threads for events of their own */
	bool shares_triggers;	    /* with BPF they are on CPUs, and so need the filter */
	struct side_band side_band;
	struct switch_events switches;
	struct members members;
	struct hotplug hotplug;
};

/* Finds the targets, and chooses the filter. @attachment needs its deinit even if this fails. */
MUST_CHECK struct error *attachment_init(struct attachment *attachment,
					 const struct sampler_options *options,
					 const id_list *online);
void attachment_deinit(struct attachment *attachment);

/* Opens all the events, disabled. Those of a command are enabled by its exec. */
MUST_CHECK struct error *attachment_open(struct attachment *attachment, struct backend *backend);

/* Lists the targets anew, and lets their events through. */
MUST_CHECK struct error *attachment_refresh(struct attachment *attachment);
