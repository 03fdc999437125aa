/* Tells the user of the CPUs that went unsampled, because they came or went during a recording. */
#pragma once

#include "sampler/options.h"

/* All zeros is one that watches no CPU. */
struct hotplug {
	VECTOR(struct hotplug_witness {
		uint32_t cpu;
		int fd;
	}) witnesses;
};

/* For when the triggers are on whole @cpus. Events on threads outlast a CPU's absence. */
MUST_CHECK struct error *hotplug_watch(struct hotplug *hotplug, const id_list *cpus);
void hotplug_deinit(struct hotplug *hotplug);

/* @online is the list as it was at the start. */
void hotplug_explain(const struct hotplug *hotplug, const id_list *online, struct notes *notes);
