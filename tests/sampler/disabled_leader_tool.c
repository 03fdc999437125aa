/*
 * Maps code under a member of a disabled leader. Prints whether such leaders are in use, the bytes
 * of the member's records, and the nanoseconds for which the kernel had it scheduled.
 */
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>

#include "sampler/perf/disabled_leader.h"

static struct error *map_under(struct disabled_leader *leader, const id_list *cpus)
{
	CLEANUP(perf_rings_close) perf_rings rings = { 0 };
	CLEANUP(perf_group_close) struct perf_group member = { leader->events.attr, -1 };
	struct perf_scope scope = PERF_SCOPE_SELF;

	member.attr.mmap = true;
	member.attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	TRY(perf_rings_open(&rings, cpus, sysconf(_SC_PAGESIZE), 0));
	TRY(disabled_leader_open(leader, &scope, rings.items));
	TRY(perf_group_open(&member, scope, rings.items));
	TRY(perf_group_switch(&member, true));
	TRY_ALLOC(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	/* With that format, the time comes where the count of losses would. */
	printf("%d %" PRIu64 " %" PRIu64 "\n", leader->is_in_use, perf_ring_written(rings.items),
	       perf_group_read(&member).lost);
	return NULL;
}

int main(void)
{
	struct disabled_leader leader = disabled_leader_new();
	uint32_t cpu = sched_getcpu();
	OWNED(error_free) struct error *error = NULL;
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		return 1;
	error = map_under(&leader, &(id_list){ .items = &cpu, .count = 1 });
	perf_group_close(&leader.events);
	if (error)
		fprintf(stderr, "%s\n", error->message);
	return error != NULL;
}
