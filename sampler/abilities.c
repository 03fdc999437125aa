#include "sampler/abilities.h"

#include <errno.h>
#include <limits.h>
#include <linux/capability.h>

#include "core/text.h"
#include "sampler/access.h"
#include "sampler/backend.h"
#include "sampler/targets/proc.h"
#include "sampler/triggers/triggers.h"
#include "symbols/kallsyms.h"

#define SYSCTL(name) "/proc/sys/kernel/" name

/* docs/privileges.md has the others, which are too strong to put on a file that all may run. */
#define CAPABILITIES "cap_bpf,cap_perfmon,cap_syslog"

/* Below this, the perf backend's ring overflows whenever dwprof waits 30 ms for a CPU. */
#define COMFORTABLE_RING_BYTES (2 * MIB)

static void take_error(struct obstacle *obstacle, struct error *error)
{
	const char *advice = error ? strchrnul(error->message, '\n') : NULL;

	if (!error)
		return;
	buffer_add(&obstacle->cause, error->message, advice - error->message);
	buffer_text(&obstacle->fix, advice + (*advice == '\n'));
	error_free(error);
}

static void suggest_capabilities(struct obstacle *obstacle)
{
	char path[PATH_MAX] = "";

	obstacle->fix.size = 0;
	if (geteuid() == 0) {
		buffer_text(&obstacle->fix, "give this container or service " CAPABILITIES);
		return;
	}
	buffer_text(&obstacle->fix, "run dwprof with sudo, or: sudo setcap " CAPABILITIES "=ep ");
	text_quote_for_shell(&obstacle->fix, readlink("/proc/self/exe", path, sizeof(path) - 1) > 0
						     ? path
						     : "dwprof");
}

static void suggest_root(struct obstacle *obstacle)
{
	buffer_text(&obstacle->fix, geteuid() == 0
					    ? "give this container or service that capability"
					    : "run dwprof with sudo");
}

static void check_own_programs(struct obstacle *obstacle)
{
	take_error(obstacle, access_check());
}

static void check_access(struct obstacle *obstacle, enum access access)
{
	int code = access_try(access);

	if (code == EACCES && access_paranoia() > (int)access) {
		buffer_printf(&obstacle->cause, "kernel.perf_event_paranoid is %d",
			      access_paranoia());
		buffer_printf(&obstacle->fix,
			      "run dwprof with sudo, or: sudo sysctl kernel.perf_event_paranoid=%d",
			      access);
	} else if (code) {
		buffer_printf(&obstacle->cause, "perf_event_open: %s", strerror(code));
		suggest_capabilities(obstacle);
	}
}

static void check_kernel(struct obstacle *obstacle)
{
	check_access(obstacle, ACCESS_KERNEL);
}

static void check_cpus(struct obstacle *obstacle)
{
	check_access(obstacle, ACCESS_CPUS);
}

static void check_bpf(struct obstacle *obstacle)
{
	struct error *error = bpf_sampler_check();
	bool is_denied = error && error->code == EPERM;

	take_error(obstacle, error);
	if (is_denied)
		suggest_capabilities(obstacle);
}

static void check_kernel_names(struct obstacle *obstacle)
{
	CLEANUP(kallsyms_deinit) struct kallsyms kallsyms = { 0 };
	OWNED(error_free) struct error *error = kallsyms_open(&kallsyms, KALLSYMS_LIVE_PATH);

	if (!error && !kallsyms.is_hidden)
		return;
	buffer_text(&obstacle->cause, "/proc/kallsyms shows no addresses");
	if (proc_read_number(SYSCTL("kptr_restrict"), 0) > 1)
		buffer_text(&obstacle->fix,
			    "sudo sysctl kernel.kptr_restrict=1, and run dwprof with sudo");
	else
		suggest_capabilities(obstacle);
}

static void check_other_users(struct obstacle *obstacle)
{
	if (!access_is_privileged())
		buffer_text(&obstacle->cause, "sampling them takes CAP_PERFMON");
	else if (!access_has_capability(CAP_SYS_PTRACE))
		buffer_text(&obstacle->cause, "finding their files takes CAP_SYS_PTRACE");
	else if (!access_has_capability(CAP_DAC_READ_SEARCH) &&
		 !access_has_capability(CAP_DAC_OVERRIDE))
		buffer_text(&obstacle->cause,
			    "reading their private files takes CAP_DAC_READ_SEARCH");
	else
		return;
	suggest_root(obstacle);
}

static void check_deleted_files(struct obstacle *obstacle)
{
	if (access_has_capability(CAP_CHECKPOINT_RESTORE) || access_has_capability(CAP_SYS_ADMIN))
		return;
	buffer_text(&obstacle->cause, "/proc/PID/map_files takes CAP_CHECKPOINT_RESTORE");
	suggest_root(obstacle);
}

static struct error *try_rings(void)
{
	CLEANUP(vector_deinit) id_list cpus = { 0 };
	perf_rings rings = { 0 };
	struct error *error;

	TRY(proc_list_online_cpus(&cpus));
	error = perf_rings_open(&rings, &cpus, COMFORTABLE_RING_BYTES, 1);
	perf_rings_close(&rings);
	return error;
}

static void check_locked_memory(struct obstacle *obstacle)
{
	OWNED(error_free) struct error *error = try_rings();

	if (!error || error->code != ENOBUFS) {
		take_error(obstacle, TAKE(error));
		return;
	}
	buffer_text(&obstacle->cause,
		    "this user may not lock 2 MiB for each CPU, so the perf backend may "
		    "lose samples");
	buffer_text(&obstacle->fix, "sudo sysctl kernel.perf_event_mlock_kb=4096");
}

static struct error *try_cycles(void)
{
	CLEANUP(trigger_plans_deinit) trigger_plans plans = { 0 };
	CLEANUP(trigger_set_deinit) struct trigger_set set = { 0 };
	CLEANUP(vector_deinit) id_list cpus = { 0 };

	TRY(proc_list_online_cpus(&cpus));
	TRY(triggers_parse("cycles", &plans));
	return trigger_set_init(&set, &(struct sampler_options){ .triggers = plans }, &cpus,
				&(id_list){ 0 });
}

static void check_counters(struct obstacle *obstacle)
{
	OWNED(error_free) struct error *error = try_cycles();

	if (!error)
		return;
	buffer_text(&obstacle->cause, "cycles cannot be sampled, so cpu-clock is used");
	buffer_text(&obstacle->fix, "in a virtual machine, turn on its virtual PMU");
}

const struct ability abilities[] = {
	{ "Your own programs", check_own_programs },
	{ "Stacks over 64 KiB (BPF)", check_bpf },
	{ "Time in the kernel", check_kernel },
	{ "The kernel's names", check_kernel_names },
	{ "Whole CPUs (-a, -C, -G)", check_cpus },
	{ "Other users' programs", check_other_users },
	{ "Deleted libraries", check_deleted_files },
	{ "Large buffers", check_locked_memory },
	{ "Hardware counters", check_counters },
	{ 0 },
};

void obstacle_deinit(struct obstacle *obstacle)
{
	buffer_deinit(&obstacle->cause);
	buffer_deinit(&obstacle->fix);
}
