#include "sampler/triggers.h"

#include <inttypes.h>

#include "sampler/perf_ring.h"
#include "sampler/proc.h"

#define MAX_RATE_SYSCTL "/proc/sys/kernel/perf_event_max_sample_rate"

struct perf_event_attr triggers_attr(const struct trigger *trigger)
{
	struct perf_event_attr attr = perf_ring_attr();

	attr.type = trigger->perf_type;
	attr.config = trigger->perf_config;
	attr.freq = trigger->frequency_hz != 0;
	attr.sample_period = attr.freq ? trigger->frequency_hz : trigger->period;
	attr.exclude_guest = true;
	return attr;
}

static bool works_on_all(const struct trigger *trigger, const id_list *cpus)
{
	struct perf_event_attr attr = triggers_attr(trigger);

	vector_for_each(cpu, cpus) {
		OWNED(close) int fd = perf_open(&attr, 0, *cpu);

		if (fd < 0)
			return false;
	}
	return true;
}

static uint64_t allowed_frequency(const struct sampler_options *options)
{
	uint64_t most = proc_read_number(MAX_RATE_SYSCTL, INT64_MAX);

	if (options->frequency_hz <= most)
		return options->frequency_hz;
	notes_add(options->notes,
		  "sampling at %" PRIu64
		  " Hz, the most that kernel.perf_event_max_sample_rate allows",
		  most);
	return most;
}

struct trigger triggers_default(const struct sampler_options *options, const id_list *cpus)
{
	const struct trigger cycles = {
		.name = "cycles",
		.perf_type = PERF_TYPE_HARDWARE,
		.perf_config = PERF_COUNT_HW_CPU_CYCLES,
		.frequency_hz = allowed_frequency(options),
	};
	const struct trigger clock = {
		.name = "cpu-clock",
		.perf_type = PERF_TYPE_SOFTWARE,
		.perf_config = PERF_COUNT_SW_CPU_CLOCK,
		.frequency_hz = cycles.frequency_hz,
		.counts_ns = true,
	};

	return works_on_all(&cycles, cpus) ? cycles : clock;
}
