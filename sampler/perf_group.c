#include "sampler/perf_group.h"

#include <errno.h>
#include <sys/ioctl.h>

static struct error *open_error(int code, uint32_t tid)
{
	if (code == EACCES || code == EPERM)
		return error_new(code, "this user may not profile %u: run dwprof with sudo", tid);
	if (code == EMFILE)
		return error_new(code, "too many threads for the limit on open files: raise "
				       "ulimit -n");
	return error_system(code, "cannot open a perf event for %u", tid);
}

struct error *perf_group_open(struct perf_group *group, uint32_t tid, const struct perf_ring *ring)
{
	OWNED(close) int fd = perf_open(&group->attr, tid, ring->cpu);

	if (fd < 0)
		return errno == ESRCH ? NULL : open_error(errno, tid);
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
		return error_system(errno, "cannot connect a perf event to its ring");
	if (group->program_fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, group->program_fd))
		return error_system(errno, "cannot attach the BPF program to a perf event");
	TRY_ALLOC(vector_push(&group->fds, fd));
	take_fd(&fd);
	return NULL;
}

struct error *perf_group_enable(const struct perf_group *group)
{
	vector_for_each(fd, &group->fds) {
		if (ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0))
			return error_system(errno, "cannot enable a perf event");
	}
	return NULL;
}

void perf_group_disable(const struct perf_group *group)
{
	vector_for_each(fd, &group->fds)
		ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

void perf_group_close(struct perf_group *group)
{
	vector_for_each(fd, &group->fds)
		close(*fd);
	vector_deinit(&group->fds);
}
