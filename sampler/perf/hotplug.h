/* Notices CPUs that go offline or online during a recording. Going offline ends a CPU's events. */
#pragma once

#include "sampler/options.h"

/* All zeros is one that watches no CPU. */
struct hotplug {
	VECTOR(struct hotplug_cpu {
		uint32_t cpu;
		int fd;
		bool went_offline;
	}) watched;
	uint64_t checked_ns;
};

/* Needed only if there are events on whole @cpus. Events on threads survive a CPU going offline. */
MUST_CHECK struct error *hotplug_watch(struct hotplug *hotplug, const id_list *cpus);
void hotplug_deinit(struct hotplug *hotplug);

/* Adds the CPUs that have lost their events and are online again. It looks only now and then. */
MUST_CHECK struct error *hotplug_list_returned(struct hotplug *hotplug, id_list *cpus);

/* Tells the user what went unsampled. @online is the list as it was at the start. */
void hotplug_explain(const struct hotplug *hotplug, const id_list *online, struct notes *notes);
