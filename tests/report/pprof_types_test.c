#include "report/export/pprof_types.h"

#include "formats/trigger_names.h"
#include "tests/support/unit.h"

static bool is_cpu_time(const char *name, enum trigger_unit unit)
{
	return pprof_type_is_cpu_time(
		&(struct profile_event){ name, unit, trigger_kind_by_name(name, 0) });
}

TEST(cycles_are_cpu_time_once_they_weigh_the_time_between_samples)
{
	static const char *const names[] = { "cycles", "cycles:u", "cpu-cycles",
					     "cpu_core/cycles/" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		ck_assert(is_cpu_time(names[i], UNIT_NANOSECONDS));
		ck_assert(!is_cpu_time(names[i], UNIT_EVENTS));
	}
	ck_assert(!is_cpu_time("cycles-ct", UNIT_NANOSECONDS));
	ck_assert(!is_cpu_time("offcpu-time", UNIT_NANOSECONDS));
}
