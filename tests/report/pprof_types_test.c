#include "report/export/pprof_types.h"

#include "tests/support/unit.h"

TEST(cycles_are_cpu_time_once_they_weigh_the_time_between_samples)
{
	static const char *const names[] = { "cycles", "cycles:u", "cpu-cycles",
					     "cpu_core/cycles/" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		ck_assert(pprof_type_is_cpu_time(&(struct profile_event){ names[i], true }));
		ck_assert(!pprof_type_is_cpu_time(&(struct profile_event){ names[i], false }));
	}
	ck_assert(!pprof_type_is_cpu_time(&(struct profile_event){ "cycles-ct", true }));
	ck_assert(!pprof_type_is_cpu_time(&(struct profile_event){ "offcpu-time", true }));
}
