#include "sampler/perf_group.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "sampler/access.h"

static struct error *open_error(int code, struct perf_scope scope)
{
	bool is_thread = !scope.is_cgroup && scope.id > 0;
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

struct error *perf_group_open(struct perf_group *group, struct perf_scope scope,
			      const struct perf_ring *ring)
{
	OWNED(close) int fd = perf_open(&group->attr, scope, ring->cpu);

	if (fd < 0 && errno == EINVAL && group->attr.read_format == PERF_GROUP_READ_LOST) {
		group->attr.read_format = 0;
		fd = perf_open(&group->attr, scope, ring->cpu);
	}
	if (fd < 0)
		return errno == ESRCH || errno == ENODEV ? NULL : open_error(errno, scope);
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
		return error_system(errno, "cannot connect a perf event to its ring");
	if (group->program_fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, group->program_fd))
		return error_system(errno, "cannot attach the BPF program to a perf event");
	TRY_ALLOC(vector_push(&group->fds, fd));
	take_fd(&fd);
	return NULL;
}

struct error *perf_group_switch(struct perf_group *group, bool is_on)
{
	bool is_left_to_exec = is_on && group->attr.enable_on_exec;

	group->attr.enable_on_exec = false;
	if (is_left_to_exec)
		return NULL;
	vector_for_each(fd, &group->fds) {
		if (ioctl(*fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
			return error_system(errno, "cannot switch a perf event on or off");
	}
	return NULL;
}

uint64_t perf_group_count_lost(const struct perf_group *group)
{
	uint64_t lost = 0, values[2];

	vector_for_each(fd, &group->fds) {
		if (read(*fd, values, sizeof(values)) == sizeof(values))
			lost += values[1];
	}
	return lost;
}

void perf_group_close(struct perf_group *group)
{
	vector_for_each(fd, &group->fds)
		close(*fd);
	vector_deinit(&group->fds);
}
