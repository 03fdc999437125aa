/* `dwprof check`: says what this machine lets this user record, and how to close each gap. */
#include <bpf/libbpf.h>
#include <errno.h>
#include <limits.h>
#include <linux/capability.h>

#include "cli/cli.h"
#include "core/text.h"
#include "sampler/access.h"
#include "sampler/backend.h"
#include "sampler/proc.h"

#define SYSCTL(name) "/proc/sys/kernel/" name

/* docs/privileges.md has the others, which are too strong to put on a file that all may run. */
#define CAPABILITIES "cap_bpf,cap_perfmon,cap_syslog"

/* Below this, the perf backend's ring overflows whenever dwprof waits 30 ms for a CPU. */
#define COMFORTABLE_RING_BYTES (2 * MIB)

/* Empty if all is well. */
struct gap {
	struct buffer cause;
	struct buffer fix; /* a command, or advice where no command helps */
};

static void take_error(struct gap *gap, struct error *error)
{
	const char *advice = error ? strchrnul(error->message, '\n') : NULL;

	if (!error)
		return;
	buffer_add(&gap->cause, error->message, advice - error->message);
	buffer_text(&gap->fix, advice + (*advice == '\n'));
	error_free(error);
}

static void suggest_capabilities(struct gap *gap)
{
	char path[PATH_MAX] = "";

	gap->fix.size = 0;
	if (geteuid() == 0) {
		buffer_text(&gap->fix, "give this container or service " CAPABILITIES);
		return;
	}
	buffer_text(&gap->fix, "run dwprof with sudo, or: sudo setcap " CAPABILITIES "=ep ");
	text_quote_for_shell(&gap->fix, readlink("/proc/self/exe", path, sizeof(path) - 1) > 0
						? path
						: "dwprof");
}

static void suggest_root(struct gap *gap)
{
	buffer_text(&gap->fix, geteuid() == 0 ? "give this container or service that capability"
					      : "run dwprof with sudo");
}

static void check_own_programs(struct gap *gap)
{
	take_error(gap, access_check());
}

static void check_access(struct gap *gap, enum access access)
{
	int code = access_try(access);

	if (code == EACCES && access_paranoia() > (int)access) {
		buffer_printf(&gap->cause, "kernel.perf_event_paranoid is %d", access_paranoia());
		buffer_printf(&gap->fix,
			      "run dwprof with sudo, or: sudo sysctl kernel.perf_event_paranoid=%d",
			      access);
	} else if (code) {
		buffer_printf(&gap->cause, "perf_event_open: %s", strerror(code));
		suggest_capabilities(gap);
	}
}

static void check_kernel(struct gap *gap)
{
	check_access(gap, ACCESS_KERNEL);
}

static void check_cpus(struct gap *gap)
{
	check_access(gap, ACCESS_CPUS);
}

static void check_bpf(struct gap *gap)
{
	struct error *error = bpf_sampler_check();
	bool is_denied = error && error->code == EPERM;

	take_error(gap, error);
	if (is_denied)
		suggest_capabilities(gap);
}

/* A few symbols at the start are at 0 for everyone. */
static bool kallsyms_has_addresses(void)
{
	OWNED(fclose) FILE *file = fopen("/proc/kallsyms", "re");
	char line[1024];

	while (file && fgets(line, sizeof(line), file)) {
		char *type;
		uint64_t address = strtoull(line, &type, 16);

		if (text_starts_with(type, " T "))
			return address;
	}
	return false;
}

static void check_kernel_names(struct gap *gap)
{
	if (kallsyms_has_addresses())
		return;
	buffer_text(&gap->cause, "/proc/kallsyms shows no addresses");
	if (proc_read_number(SYSCTL("kptr_restrict"), 0) > 1)
		buffer_text(&gap->fix,
			    "sudo sysctl kernel.kptr_restrict=1, and run dwprof with sudo");
	else
		suggest_capabilities(gap);
}

static void check_other_users(struct gap *gap)
{
	if (!access_is_privileged())
		buffer_text(&gap->cause, "sampling them takes CAP_PERFMON");
	else if (!access_has_capability(CAP_SYS_PTRACE))
		buffer_text(&gap->cause, "finding their files takes CAP_SYS_PTRACE");
	else if (!access_has_capability(CAP_DAC_READ_SEARCH) &&
		 !access_has_capability(CAP_DAC_OVERRIDE))
		buffer_text(&gap->cause, "reading their private files takes CAP_DAC_READ_SEARCH");
	else
		return;
	suggest_root(gap);
}

static void check_deleted_files(struct gap *gap)
{
	if (access_has_capability(CAP_CHECKPOINT_RESTORE) || access_has_capability(CAP_SYS_ADMIN))
		return;
	buffer_text(&gap->cause, "/proc/PID/map_files takes CAP_CHECKPOINT_RESTORE");
	suggest_root(gap);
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

static void check_locked_memory(struct gap *gap)
{
	OWNED(error_free) struct error *error = try_rings();

	if (!error || error->code != ENOBUFS) {
		take_error(gap, TAKE(error));
		return;
	}
	buffer_text(&gap->cause,
		    "this user may not lock 2 MiB for each CPU, so the perf backend may "
		    "lose samples");
	buffer_text(&gap->fix, "sudo sysctl kernel.perf_event_mlock_kb=4096");
}

static struct error *try_cycles(void)
{
	CLEANUP(triggers_deinit) trigger_plans plans = { 0 };
	CLEANUP(trigger_set_deinit) struct trigger_set set = { 0 };
	CLEANUP(vector_deinit) id_list cpus = { 0 };

	TRY(proc_list_online_cpus(&cpus));
	TRY(triggers_parse("cycles", &plans));
	return trigger_set_init(&set, &(struct sampler_options){ .triggers = plans }, &cpus,
				&(id_list){ 0 });
}

static void check_counters(struct gap *gap)
{
	OWNED(error_free) struct error *error = try_cycles();

	if (!error)
		return;
	buffer_text(&gap->cause, "cycles cannot be sampled, so cpu-clock is used");
	buffer_text(&gap->fix, "in a virtual machine, turn on its virtual PMU");
}

/* Without the first, the others are of no use. */
static const struct ability {
	const char *name;
	void (*check)(struct gap *gap);
} abilities[] = {
	{ "Your own programs", check_own_programs },
	{ "Stacks over 64 KiB (BPF)", check_bpf },
	{ "Time in the kernel", check_kernel },
	{ "The kernel's names", check_kernel_names },
	{ "Whole CPUs (-a, -C, -G)", check_cpus },
	{ "Other users' programs", check_other_users },
	{ "Deleted libraries", check_deleted_files },
	{ "Large buffers", check_locked_memory },
	{ "Hardware counters", check_counters },
};

static void gap_deinit(struct gap *gap)
{
	buffer_deinit(&gap->cause);
	buffer_deinit(&gap->fix);
}

static bool show(const struct ability *ability, struct buffer *text)
{
	CLEANUP(gap_deinit) struct gap gap = { 0 };

	ability->check(&gap);
	buffer_printf(text, "%-26s%s", ability->name, gap.cause.size ? "no: " : "yes");
	text_escape(text, buffer_string(&gap.cause));
	if (gap.fix.size) {
		buffer_text(text, "\n    Fix: ");
		text_escape(text, buffer_string(&gap.fix));
	}
	buffer_u8(text, '\n');
	return !gap.cause.size;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	if (key != 'v')
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

static const struct argp argp = {
	.options =
		(const struct argp_option[]){
			{ "verbose", 'v', NULL, 0,
			  "Print what libbpf and the kernel's verifier say" },
			{ 0 },
		},
	.parser = parse_option,
	.doc = "Say what this machine lets this user record, and how to close each gap. It changes "
	       "nothing, and fails only if nothing at all can be recorded.\v"
	       "Examples:\n"
	       "  dwprof check\n"
	       "  sudo dwprof check",
};

int check_main(int argc, char **argv)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	bool is_verbose = false, can_record;

	cli_parse(&argp, argc, argv, &is_verbose);
	if (!is_verbose)
		libbpf_set_print(NULL);
	can_record = show(&abilities[0], &text);
	for (size_t i = 1; can_record && i < ARRAY_SIZE(abilities); i++)
		show(&abilities[i], &text);
	if (fputs(buffer_string(&text), stdout) < 0 || fflush(stdout))
		return cli_exit_status(error_system(errno, "cannot write to standard output"));
	return can_record ? EXIT_SUCCESS : EXIT_FAILURE;
}
