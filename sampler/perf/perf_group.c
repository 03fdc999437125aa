#include "sampler/perf/perf_group.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "sampler/access.h"

static struct error *open_error(int code, struct perf_scope scope)
{
	bool is_thread = perf_scope_is_thread(scope);
	char whom[32];

	if (is_thread)
		snprintf(whom, sizeof(whom), "%d", scope.id);
	else
		snprintf(whom, sizeof(whom), "%s", scope.is_cgroup ? "a cgroup" : "whole CPUs");
	if (code == EACCES || code == EPERM)
		return access_refusal(code, is_thread ? ACCESS_OWN : ACCESS_CPUS, whom);
	if (code == EMFILE)
		return error_new(code,
				 "the limit on open files is too low for so many threads and CPUs\n"
				 "Raise ulimit -n. With BPF, threads take no descriptors.");
	return error_system(code, "cannot open a perf event for %s", whom);
}

static int open_event(struct perf_group *group, struct perf_scope scope, uint32_t cpu)
{
	struct perf_event_attr older = group->attr;
	int fd = perf_open(&group->attr, scope, cpu);

	if (fd >= 0 || errno != EINVAL || older.read_format != PERF_GROUP_READ_LOST)
		return fd;
	older.read_format = 0;
	fd = perf_open(&older, scope, cpu);
	if (fd >= 0)
		group->attr = older;
	return fd;
}

struct error *perf_group_open(struct perf_group *group, struct perf_scope scope,
			      const struct perf_ring *ring)
{
	OWNED(close) int fd = open_event(group, scope, ring->cpu);

	/* A thread that has just forked may have swapped its leader for its child's copy. */
	if (fd < 0 && errno == EINVAL && TAKE(scope.leader_fd))
		fd = open_event(group, scope, ring->cpu);
	if (fd < 0)
		return errno == ESRCH || errno == ENODEV ? NULL : open_error(errno, scope);
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
		return error_system(errno, "cannot connect a perf event to its ring");
	if (group->program_fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, group->program_fd))
		return error_system(errno, "cannot attach the BPF program to a perf event");
	TRY_ALLOC(vector_push(&group->events, ((struct perf_group_event){ fd, ring->cpu })));
	take_fd(&fd);
	return NULL;
}

struct error *perf_group_switch(struct perf_group *group, bool is_on)
{
	bool is_left_to_exec = is_on && group->attr.enable_on_exec;

	group->attr.enable_on_exec = false;
	group->attr.disabled = !is_on; /* for those that are opened later */
	if (is_left_to_exec)
		return NULL;
	vector_for_each(event, &group->events) {
		if (ioctl(event->fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
			return error_system(errno, "cannot switch a perf event on or off");
	}
	return NULL;
}

struct perf_group_totals perf_group_read(const struct perf_group *group)
{
	struct perf_group_totals totals = { 0 };

	vector_for_each(event, &group->events) {
		struct perf_group_totals values = { 0 };

		if (read(event->fd, &values, sizeof(values)) > 0) {
			totals.count += values.count;
			totals.lost += values.lost;
		}
	}
	return totals;
}

static bool has_hung_up(int fd)
{
	struct pollfd request = { .fd = fd };

	return poll(&request, 1, 0) > 0 && (request.revents & POLLHUP);
}

void perf_group_prune(struct perf_group *group, uint32_t cpu)
{
	size_t kept = 0;

	vector_for_each(event, &group->events) {
		if (cpu == PERF_ANY_CPU ? has_hung_up(event->fd) : event->cpu == cpu)
			close(event->fd);
		else
			group->events.items[kept++] = *event;
	}
	group->events.count = kept;
}

void perf_group_truncate(struct perf_group *group, size_t count)
{
	while (group->events.count > count)
		close(group->events.items[--group->events.count].fd);
}

void perf_group_close(struct perf_group *group)
{
	vector_for_each(event, &group->events)
		close(event->fd);
	vector_deinit(&group->events);
}
