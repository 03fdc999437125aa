/*
 * The kernel takes the events off a CPU that goes offline, as most do in a suspend, and neither
 * puts them back nor reports it: see perf_event_exit_cpu(). The only sign is that an event's
 * enabled time stops growing. So each CPU gets a dummy event, whose time is read now and then.
 */
#include "sampler/perf/hotplug.h"

#include "sampler/perf/perf_ring.h"
#include "sampler/targets/proc.h"

/* Each check interrupts every CPU. */
#define CHECK_INTERVAL_NS (500 * NS_PER_MS)

/* Fails while the CPU is offline. */
static int open_dummy(uint32_t cpu)
{
	struct perf_event_attr attr = perf_dummy_attr();

	attr.disabled = false;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
	return perf_open(&attr, PERF_SCOPE_ALL, cpu);
}

struct error *hotplug_watch(struct hotplug *hotplug, const id_list *cpus)
{
	TRY_ALLOC(vector_reserve(&hotplug->watched, cpus->count));
	vector_for_each(cpu, cpus)
		hotplug->watched.items[hotplug->watched.count++] =
			(struct hotplug_cpu){ *cpu, open_dummy(*cpu) };
	hotplug->checked_ns = clock_ns(CLOCK_MONOTONIC);
	return NULL;
}

void hotplug_deinit(struct hotplug *hotplug)
{
	vector_for_each(each, &hotplug->watched)
		close_cleanup(&each->fd);
	vector_deinit(&hotplug->watched);
}

static uint64_t read_enabled_ns(int fd)
{
	struct {
		uint64_t count, enabled_ns;
	} values = { 0 };

	return read(fd, &values, sizeof(values)) == sizeof(values) ? values.enabled_ns : 0;
}

static bool has_stopped(int fd)
{
	uint64_t first_ns = read_enabled_ns(fd);

	return read_enabled_ns(fd) == first_ns;
}

struct error *hotplug_list_returned(struct hotplug *hotplug, id_list *cpus)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns < hotplug->checked_ns + CHECK_INTERVAL_NS)
		return NULL;
	hotplug->checked_ns = now_ns;
	vector_for_each(each, &hotplug->watched) {
		if (!has_stopped(each->fd))
			continue;
		each->went_offline = true;
		close_cleanup(&each->fd);
		each->fd = open_dummy(each->cpu);
		TRY_ALLOC(each->fd < 0 || vector_push(cpus, each->cpu));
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
	vector_for_each(each, &hotplug->watched) {
		if (each->went_offline || has_stopped(each->fd))
			notes_add(
				notes,
				"CPU %u went offline, and may lack half a second of samples after each return",
				each->cpu);
	}
}
