#include "formats/trigger_names.h"

#include <linux/perf_event.h>

#include "core/text.h"

/* One counter may be spelled "cycles", "cycles:u" or "cpu_core/cycles/". */
static bool names_counter(const char *name, const char *counter)
{
	const char *slash = strchr(name, '/');

	if (slash && !text_starts_with(name, counter))
		name = slash + 1;
	return text_starts_with(name, counter) && strchr(":/,", name[strlen(counter)]);
}

enum trigger_kind trigger_kind_by_name(const char *name, uint32_t perf_type)
{
	if (perf_type == PERF_TYPE_TRACEPOINT)
		return TRIGGER_PROBE;
	if (!name)
		return TRIGGER_OTHER;
	if (strcmp(name, TRIGGER_NAME_WAITS) == 0)
		return TRIGGER_WAITS;
	if (strcmp(name, TRIGGER_NAME_WAKERS) == 0)
		return TRIGGER_WAKERS;
	if (text_starts_with(name, TRIGGER_PREFIX_CALLS))
		return TRIGGER_CALLS;
	if (strcmp(name, TRIGGER_NAME_ALLOCATIONS) == 0)
		return TRIGGER_ALLOCATIONS;
	if (strcmp(name, TRIGGER_NAME_LIVE_BLOCKS) == 0)
		return TRIGGER_LIVE_BLOCKS;
	if (names_counter(name, "cpu-clock") || names_counter(name, "task-clock"))
		return TRIGGER_CLOCK;
	if (names_counter(name, "cycles") || names_counter(name, "cpu-cycles") ||
	    names_counter(name, "ref-cycles"))
		return TRIGGER_CYCLES;
	return TRIGGER_OTHER;
}

enum trigger_unit trigger_unit_by_name(const char *name)
{
	if (text_starts_with(name, "cpu-clock") || text_starts_with(name, "task-clock") ||
	    text_starts_with(name, TRIGGER_NAME_WAITS) ||
	    text_starts_with(name, TRIGGER_NAME_WAKERS) ||
	    text_starts_with(name, TRIGGER_PREFIX_CALLS))
		return UNIT_NANOSECONDS;
	if (text_starts_with(name, TRIGGER_NAME_ALLOCATIONS) ||
	    text_starts_with(name, TRIGGER_NAME_LIVE_BLOCKS))
		return UNIT_BYTES;
	return UNIT_EVENTS;
}
