/*
 * The kernel takes the events off a CPU that goes offline, as most do in a suspend, and neither
 * puts them back nor tells of it: see perf_event_exit_cpu(). Only their clocks show it, by standing
 * still.
 */
#include "sampler/hotplug.h"

#include "sampler/perf_ring.h"
#include "sampler/proc.h"

struct error *hotplug_watch(struct hotplug *hotplug, const id_list *cpus)
{
	struct perf_event_attr attr = perf_ring_attr();

	attr.disabled = false;
	attr.exclude_kernel = true;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
	TRY_ALLOC(vector_reserve(&hotplug->witnesses, cpus->count));
	vector_for_each(cpu, cpus)
		hotplug->witnesses.items[hotplug->witnesses.count++] =
			(struct hotplug_witness){ *cpu, perf_open(&attr, PERF_SCOPE_ALL, *cpu) };
	return NULL;
}

void hotplug_deinit(struct hotplug *hotplug)
{
	vector_for_each(witness, &hotplug->witnesses)
		close_cleanup(&witness->fd);
	vector_deinit(&hotplug->witnesses);
}

static bool stands_still(int fd)
{
	struct {
		uint64_t count, enabled_ns;
	} first, second;

	return read(fd, &first, sizeof(first)) == sizeof(first) &&
	       read(fd, &second, sizeof(second)) == sizeof(second) &&
	       first.enabled_ns == second.enabled_ns;
}

void hotplug_explain(const struct hotplug *hotplug, const id_list *online, struct notes *notes)
{
	CLEANUP(vector_deinit) id_list now = { 0 };

	error_free(proc_list_online_cpus(&now));
	vector_for_each(cpu, &now) {
		if (!id_list_has(online, *cpu))
			notes_add(notes,
				  "CPU %u came online during the recording, and was not sampled",
				  *cpu);
	}
	vector_for_each(witness, &hotplug->witnesses) {
		if (stands_still(witness->fd))
			notes_add(
				notes,
				"CPU %u went offline during the recording, and was not sampled after that",
				witness->cpu);
	}
}
