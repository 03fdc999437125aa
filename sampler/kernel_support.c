#include "sampler/kernel_support.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>

#include "sampler/access.h"
#include "sampler/bpf/kernel_features.h"
#include "sampler/bpf/kernel_types.h"
#include "sampler/probes/confinement.h"
#include "sampler/probes/tracefs.h"
#include "sampler/targets/cgroup.h"

static enum support present_if(bool is_present)
{
	return is_present ? SUPPORT_PRESENT : SUPPORT_MISSING;
}

/* Consumes @error, which means that the feature is missing if it has the @code. */
static enum support judge(struct error *error, int code)
{
	OWNED(error_free) struct error *owned = error;

	return owned && owned->code != code ? SUPPORT_UNKNOWN : present_if(!owned);
}

static enum support probe_btf(void)
{
	return present_if(kernel_types_exist());
}

static enum support probe_sleepers(void)
{
	return present_if(kernel_features_for_waits().reads_other_threads);
}

static enum support probe_resume_hook(void)
{
	OWNED(close) int kprobe = -1;

	if (kernel_features_for_waits().has_resume_tracepoint)
		return SUPPORT_PRESENT;
	if (!access_is_privileged())
		return SUPPORT_UNKNOWN;
	kprobe = kprobes_open_switch();
	return present_if(kprobe >= 0);
}

static enum support probe_kprobes(void)
{
	return judge(probe_source_type("kprobe", &(uint32_t){ 0 }), EOPNOTSUPP);
}

static enum support probe_uprobes(void)
{
	return judge(probe_source_type("uprobe", &(uint32_t){ 0 }), EOPNOTSUPP);
}

static enum support probe_confinement(void)
{
	return probe_uprobes() == SUPPORT_PRESENT ? judge(confinement_check_kernel(), EOPNOTSUPP)
						  : SUPPORT_MISSING;
}

static enum support probe_events_folder(const char *folder)
{
	OWNED(close) int events = -1;
	struct error *error = tracefs_open_events(&events);

	return error ? judge(error, ENODEV) : present_if(!faccessat(events, folder, F_OK, 0));
}

static enum support probe_tracepoints(void)
{
	return probe_events_folder(".");
}

static enum support probe_system_calls(void)
{
	return probe_events_folder("syscalls");
}

static enum support probe_cgroups(void)
{
	CLEANUP(cgroup_deinit) struct cgroup root = CGROUP_INIT;
	OWNED(error_free) struct error *error = cgroup_open(&root, ".");

	return present_if(!error);
}

static enum support probe_cgroup_events(void)
{
	CLEANUP(cgroup_deinit) struct cgroup root = CGROUP_INIT;
	OWNED(error_free) struct error *error = cgroup_open(&root, ".");
	const struct perf_event_attr attr = perf_dummy_attr();
	OWNED(close) int event = -1;

	if (error)
		return SUPPORT_MISSING;
	event = perf_open(&attr, (struct perf_scope){ root.fd, true }, (uint32_t)sched_getcpu());
	return event < 0 && (errno == EACCES || errno == EPERM) ? SUPPORT_UNKNOWN
								: present_if(event >= 0);
}

const struct kernel_support kernel_support_list[] = {
	{ "BTF", probe_btf, "CONFIG_DEBUG_INFO_BTF",
	  "threads that wait throughout are missed, unfinished waits have no kernel frames, and "
	  "stacks end at a uretprobe" },
	{ "Sleepers' stacks by BPF", probe_sleepers, "Linux 5.18, with BTF",
	  "dwprof reads the stacks of unfinished waits itself, which takes the right to ptrace" },
	{ "A hook as threads resume", probe_resume_hook,
	  "sched_exit_tp, or a kprobe on finish_task_switch",
	  "--off-cpu copies a stack at every switch, which costs the target more" },
	{ "Kprobes", probe_kprobes, "CONFIG_KPROBE_EVENTS", "-e cannot take kprobe:FUNCTION" },
	{ "Uprobes", probe_uprobes, "CONFIG_UPROBE_EVENTS",
	  "-e cannot take uprobe: or usdt: probes" },
	{ "Uprobes for targets only", probe_confinement, "Linux 6.12, with uprobes",
	  "other processes that reach a uprobe are slowed too, unless --no-inherit is given" },
	{ "Tracepoints", probe_tracepoints, "CONFIG_EVENT_TRACING", "-e cannot take SYSTEM:NAME" },
	{ "System call tracepoints", probe_system_calls, "CONFIG_FTRACE_SYSCALLS",
	  "-e cannot take syscalls:NAME, but raw_syscalls:sys_enter sees them all" },
	{ "Cgroups", probe_cgroups, "a mount of cgroup2", "-G cannot be used" },
	{ "Perf events on cgroups", probe_cgroup_events, "CONFIG_CGROUP_PERF, with cgroups",
	  "-G works only with BPF, and its clock interrupts other processes too" },
	{ 0 },
};
