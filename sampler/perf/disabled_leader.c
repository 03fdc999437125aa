#include "sampler/perf/disabled_leader.h"

#include <sys/prctl.h>

struct error *disabled_leader_open(struct disabled_leader *leader, struct perf_scope *scope,
				   const struct perf_ring *ring)
{
	size_t count = leader->events.events.count;

	if (!leader->is_in_use)
		return NULL;
	TRY(perf_group_open(&leader->events, *scope, ring));
	if (leader->events.events.count > count)
		scope->leader_fd = &leader->events.events.items[count].fd;
	return NULL;
}

/* Sets this thread's name to what it was, and checks that a member of the group reports that. */
static struct error *try_on_self(bool *is_told)
{
	uint32_t any_cpu = PERF_ANY_CPU;
	const id_list cpus = { .items = &any_cpu, .count = 1 };
	CLEANUP(perf_rings_close) perf_rings rings = { 0 };
	CLEANUP(perf_group_close) struct perf_group leader = PERF_GROUP_DUMMY;
	CLEANUP(perf_group_close) struct perf_group member = PERF_GROUP_DUMMY;
	struct perf_scope scope = PERF_SCOPE_SELF;
	char name[16];

	member.attr.comm = true;
	TRY(perf_rings_open(&rings, &cpus, sysconf(_SC_PAGESIZE), 0));
	TRY(perf_group_open(&leader, scope, rings.items));
	if (!leader.events.count)
		return NULL;
	scope.leader_fd = &leader.events.items->fd;
	TRY(perf_group_open(&member, scope, rings.items));
	TRY(perf_group_switch(&member, true));
	*is_told = !prctl(PR_GET_NAME, name) && !prctl(PR_SET_NAME, name) &&
		   perf_ring_written(rings.items);
	return NULL;
}

struct disabled_leader disabled_leader_new(void)
{
	struct disabled_leader leader = { PERF_GROUP_DUMMY };

	leader.events.attr.inherit = true;
	error_free(try_on_self(&leader.is_in_use));
	return leader;
}
