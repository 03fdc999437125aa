/*
 * The kernel takes the events off a CPU that goes offline, as most do in a suspend, and neither
 * puts them back nor tells of it: see perf_event_exit_cpu(). Only their clocks show it, by standing
 * still.
 */
#include "sampler/hotplug.h"

#include "sampler/perf_ring.h"
#include "sampler/proc.h"

/* A look interrupts every CPU. */
#define LOOK_INTERVAL_NS (500 * NS_PER_MS)

/* Fails while the CPU is offline. */
static int open_witness(uint32_t cpu)
{
	struct perf_event_attr attr = perf_dummy_attr();

	attr.disabled = false;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
	return perf_open(&attr, PERF_SCOPE_ALL, cpu);
}

struct error *hotplug_watch(struct hotplug *hotplug, const id_list *cpus)
{
	TRY_ALLOC(vector_reserve(&hotplug->witnesses, cpus->count));
	vector_for_each(cpu, cpus)
		hotplug->witnesses.items[hotplug->witnesses.count++] =
			(struct hotplug_witness){ *cpu, open_witness(*cpu) };
	hotplug->looked_ns = clock_ns(CLOCK_MONOTONIC);
	return NULL;
}

void hotplug_deinit(struct hotplug *hotplug)
{
	vector_for_each(witness, &hotplug->witnesses)
		close_cleanup(&witness->fd);
	vector_deinit(&hotplug->witnesses);
}

static uint64_t read_enabled_ns(int fd)
{
	struct {
		uint64_t count, enabled_ns;
	} values = { 0 };

	return read(fd, &values, sizeof(values)) == sizeof(values) ? values.enabled_ns : 0;
}

static bool stands_still(int fd)
{
	uint64_t first_ns = read_enabled_ns(fd);

	return read_enabled_ns(fd) == first_ns;
}

struct error *hotplug_list_returned(struct hotplug *hotplug, id_list *cpus)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns < hotplug->looked_ns + LOOK_INTERVAL_NS)
		return NULL;
	hotplug->looked_ns = now_ns;
	vector_for_each(witness, &hotplug->witnesses) {
		if (!stands_still(witness->fd))
			continue;
		witness->went_offline = true;
		close_cleanup(&witness->fd);
		witness->fd = open_witness(witness->cpu);
		TRY_ALLOC(witness->fd < 0 || vector_push(cpus, witness->cpu));
	}
	return NULL;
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
		if (witness->went_offline || stands_still(witness->fd))
			notes_add(
				notes,
				"CPU %u went offline, and may lack half a second of samples after each return",
				witness->cpu);
	}
}
