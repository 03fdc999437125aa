#include "sampler/access.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>

#include "sampler/perf/perf_ring.h"
#include "sampler/targets/proc.h"

int access_try(enum access access)
{
	struct perf_event_attr attr = perf_dummy_attr();
	OWNED(close) int fd = -1;

	attr.exclude_kernel = access != ACCESS_KERNEL;
	fd = perf_open(&attr, access == ACCESS_CPUS ? PERF_SCOPE_ALL : PERF_SCOPE_SELF,
		       sched_getcpu());
	return fd < 0 ? errno : 0;
}

int access_paranoia(void)
{
	return (int)proc_read_number("/proc/sys/kernel/perf_event_paranoid", INT32_MIN);
}

size_t access_event_fd_limit(void)
{
	return (size_t)sysconf(_SC_OPEN_MAX) / 4;
}

bool access_has_capability(unsigned capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[CAP_TO_INDEX(capability)].effective & BIT(capability % 32);
}

bool access_is_privileged(void)
{
	return access_has_capability(CAP_SYS_ADMIN) || access_has_capability(CAP_PERFMON);
}

static struct error *no_profiling(int code)
{
	if (code == ENOSYS)
		return error_new(code,
				 "this kernel allows no profiling: it has no perf events\n"
				 "Use a kernel with CONFIG_PERF_EVENTS, outside any sandbox.");
	if (code == EACCES && access_paranoia() > ACCESS_OWN && geteuid() != 0)
		return error_new(
			code,
			"this kernel allows this user no profiling: "
			"kernel.perf_event_paranoid is %d\n"
			"Run dwprof with sudo, or: sudo sysctl kernel.perf_event_paranoid=2",
			access_paranoia());
	return error_new(
		code,
		"this kernel allows no profiling here: perf_event_open: %s\n"
		"A seccomp filter or a security policy refuses it. Run dwprof on the host, "
		"or give the container CAP_PERFMON and CAP_BPF.",
		strerror(code));
}

struct error *access_check(void)
{
	int code = access_try(ACCESS_OWN);

	if (code == EMFILE || code == ENOMEM)
		return error_system(code, "cannot open a perf event");
	return code ? no_profiling(code) : NULL;
}

struct error *access_refusal(int code, enum access access, const char *what)
{
	TRY(access_check());
	if (access == ACCESS_OWN || access_paranoia() <= (int)access)
		return error_new(code, "this user may not profile %s: run dwprof with sudo", what);
	return error_new(code,
			 "this user may not profile %s%s\n"
			 "Run dwprof with sudo, or: sudo sysctl kernel.perf_event_paranoid=%d",
			 what, access == ACCESS_KERNEL ? " in the kernel" : "", access);
}
