#include "cli/sampling.h"

#include <sys/resource.h>

#include "cli/languages.h"
#include "core/stack.h"
#include "core/text.h"
#include "pipeline/live/feedback.h"
#include "sampler/targets/cpus.h"
#include "sampler/targets/process_names.h"
#include "sampler/triggers/triggers.h"

enum {
	OPTION_ALL_KERNEL = 0x3000,
	OPTION_ALL_USER,
	OPTION_APP,
	OPTION_BACKEND,
	OPTION_CALL_GRAPH,
	OPTION_MAX_STACK,
};

static const struct argp_option options[] = {
	{ .doc = "What to sample:" },
	{ "pid", 'p', "PID,...", 0,
	  "These running processes, by id or name, and their descendants" },
	{ "app", OPTION_APP, "PACKAGE", 0,
	  "The processes of an Android app, also later ones; wait for it if it is not running" },
	{ "tid", 't', "TID,...", 0, "These running threads, and no others" },
	{ "cgroup", 'G', "CGROUP", 0,
	  "The processes in and below a cgroup, such as a container's" },
	{ "all-cpus", 'a', NULL, 0, "Every process that is visible in this PID namespace" },
	{ "cpu", 'C', "CPUS", 0, "Only on these CPUs, such as 0-3,8; by itself it implies -a" },
	{ "no-inherit", 'i', NULL, 0, "Leave out descendants, and threads that start later" },
	{ .doc = "How:" },
	{ "event", 'e', "EVENT,...", 0,
	  "Sample on these (cycles, or else cpu-clock): counters such as cycles:u or page-faults, "
	  "tracepoints such as 'syscalls:sys_enter_*', kprobe:FUNCTION, uprobe:FILE:FUNCTION or "
	  "usdt:FILE:PROVIDER:NAME; or duration:FILE:FUNCTION, which times each call" },
	{ "freq", 'F', "HZ", 0, "Samples for each second of CPU time (999), or max" },
	{ "count", 'c', "N", 0, "One sample for every N events, in place of -F" },
	{ "all-user", OPTION_ALL_USER, NULL, 0, "Sample only while user code runs" },
	{ "all-kernel", OPTION_ALL_KERNEL, NULL, 0, "Sample only while the kernel runs" },
	{ "call-graph", OPTION_CALL_GRAPH, "MODE", 0,
	  "dwarf[,BYTES] unwinds a copy of up to BYTES of stack (8388608); fp follows frame "
	  "pointers and copies nothing" },
	{ "max-stack", OPTION_MAX_STACK, "N", 0, "Keep the N innermost frames (8192)" },
	{ "backend", OPTION_BACKEND, "NAME", 0,
	  "bpf; perf, which needs no privileges and copies up to 64 KiB; or auto (the default)" },
	{ "mmap-pages", 'm', "PAGES", 0, "The buffer for each CPU, in pages or as a size like 4M" },
	{ 0 },
};

static bool add_id(const struct argp_state *state, const char *option, const char *word,
		   id_list *ids)
{
	uint32_t id = cli_number(state, option, word, 1, INT32_MAX);

	return vector_push(ids, id);
}

/* Several ids in one word, as from "$(pidof x)", are a mistake and not a name. */
static bool add_process(const struct argp_state *state, const char *word,
			struct sampler_options *sampler)
{
	OWNED(free) char *name = NULL;

	if (word[0] == '-' || !word[strspn(word, "0123456789 \n")])
		return add_id(state, "-p", word, &sampler->pids);
	name = strdup(word);
	return name && vector_push(&sampler->names.programs, TAKE(name));
}

/* The value of -p or -t. */
static struct error *add_targets(const struct argp_state *state, int key, const char *list)
{
	struct sampler_options *sampler = state->input;
	OWNED(free) char *copy = strdup(list);

	TRY_ALLOC(copy);
	for (char *rest = copy; rest;) {
		const char *word = strsep(&rest, ",");

		TRY_ALLOC(key == 'p' ? add_process(state, word, sampler)
				     : add_id(state, "-t", word, &sampler->tids));
	}
	return NULL;
}

static void copy_whole_stacks(struct sampler_options *sampler)
{
	sampler->stack_bytes = SAMPLER_DEFAULT_STACK_BYTES;
	sampler->open_stack_bytes = SAMPLER_DEFAULT_OPEN_STACK_BYTES;
}

static void parse_call_graph(const struct argp_state *state, const char *mode,
			     struct sampler_options *sampler)
{
	sampler->stack_bytes = sampler->open_stack_bytes = 0;
	if (text_starts_with(mode, "dwarf,"))
		sampler->stack_bytes = sampler->open_stack_bytes =
			cli_number(state, "the size in --call-graph", mode + strlen("dwarf,"), 8,
				   SAMPLER_MAX_STACK_BYTES);
	else if (strcmp(mode, "dwarf") == 0)
		copy_whole_stacks(sampler);
	else if (text_starts_with(mode, "fp,"))
		sampler->max_stack = cli_number(state, "the depth in --call-graph",
						mode + strlen("fp,"), 1, STACK_MAX_DEPTH);
	else if (strcmp(mode, "fp") != 0)
		argp_error(state, "--call-graph takes dwarf[,BYTES] or fp[,DEPTH], not '%s'", mode);
}

static enum sampler_backend parse_backend(const struct argp_state *state, const char *name)
{
	if (strcmp(name, "bpf") == 0)
		return BACKEND_BPF;
	if (strcmp(name, "perf") == 0)
		return BACKEND_PERF;
	if (strcmp(name, "auto") != 0)
		argp_error(state, "--backend takes auto, bpf or perf, not '%s'", name);
	return BACKEND_AUTO;
}

/* As in perf: pages, or bytes if there is a unit, rounded up to a power of two. */
static size_t parse_ring_size(const struct argp_state *state, const char *text)
{
	static const char units[] = "BKMG";
	size_t size = sysconf(_SC_PAGESIZE), unit = size;
	char *end;
	uint64_t count = strtoull(text, &end, 10);
	const char *letter = *end ? strchr(units, *end) : NULL;

	if (letter)
		unit = BIT(10 * (letter - units));
	if (!count || end[letter != NULL] || count > SAMPLER_MAX_RING_BYTES / unit)
		argp_error(state, "-m takes a number of pages, or a size up to 1G, not '%s'", text);
	while (size < count * unit)
		size *= 2;
	return size;
}

static error_t parse_target(int key, char *value, const struct argp_state *state,
			    struct sampler_options *sampler)
{
	switch (key) {
	case 'p':
	case 't':
		cli_check_usage(state, add_targets(state, key, value));
		return 0;
	case OPTION_APP:
		sampler->names.app = cli_package(state, sampler->names.app, value);
		return 0;
	case 'G':
		if (!*value || (sampler->cgroup && strcmp(sampler->cgroup, value) != 0))
			argp_error(state, "-G takes one cgroup, which applies to all events");
		sampler->cgroup = value;
		return 0;
	case 'a':
		sampler->all_processes = true;
		return 0;
	case 'C':
		cli_check_usage(state, cpus_parse(value, &sampler->cpus));
		return 0;
	case 'i':
		sampler->inherit = false;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void settle(const struct argp_state *state, struct sampler_options *sampler)
{
	/* perf wants -a beside -G. */
	bool is_wide = sampler->all_processes || sampler->cgroup;
	bool has_processes = sampler->pids.count || process_names_are_given(&sampler->names);

	if (is_wide + has_processes + !!sampler->tids.count > 1)
		argp_error(state, "choose one kind of target: -p and --app, -t, or -a and -G");
	if (sampler->cpus.count && !sampler_options_attach(sampler))
		sampler->all_processes = true;
	if (sampler->frequency_hz && sampler->period)
		argp_error(state, "-F and -c cannot both be given");
	if (sampler->levels == (LEVEL_USER | LEVEL_KERNEL))
		argp_error(state, "--all-user and --all-kernel cannot both be given");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct sampler_options *sampler = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		*sampler = (struct sampler_options){ .inherit = true,
						     .max_stack = STACK_DEFAULT_MAX_DEPTH,
						     .notes = &cli_notes };
		copy_whole_stacks(sampler);
		state->child_inputs[0] = &sampler->languages;
		return 0;
	case 'e':
		cli_check_usage(state, triggers_parse(value, &sampler->triggers));
		return 0;
	case 'F':
		sampler->frequency_hz = strcmp(value, "max") == 0
						? SAMPLER_MAX_HZ
						: cli_number(state, "-F", value, 1, INT32_MAX);
		return 0;
	case 'c':
		sampler->period = cli_number(state, "-c", value, 1, INT64_MAX);
		return 0;
	case OPTION_ALL_USER:
	case OPTION_ALL_KERNEL:
		sampler->levels |= key == OPTION_ALL_USER ? LEVEL_USER : LEVEL_KERNEL;
		return 0;
	case OPTION_CALL_GRAPH:
		parse_call_graph(state, value, sampler);
		return 0;
	case OPTION_MAX_STACK:
		sampler->max_stack = cli_number(state, "--max-stack", value, 1, STACK_MAX_DEPTH);
		return 0;
	case OPTION_BACKEND:
		sampler->backend = parse_backend(state, value);
		return 0;
	case 'm':
		sampler->ring_bytes = parse_ring_size(state, value);
		return 0;
	case ARGP_KEY_END:
		settle(state, sampler);
		return 0;
	default:
		return parse_target(key, value, state, sampler);
	}
}

const struct argp sampling_argp = {
	.options = options,
	.parser = parse_option,
	.children = (const struct argp_child[]){ { .argp = &languages_argp }, { 0 } },
};

void sampling_deinit(struct sampler_options *sampler)
{
	process_names_deinit(&sampler->names);
	vector_deinit(&sampler->pids);
	vector_deinit(&sampler->tids);
	vector_deinit(&sampler->cpus);
	vector_deinit(&sampler->windows);
	trigger_plans_deinit(&sampler->triggers);
}

struct error *sampling_prepare(struct sampler_options *sampler, struct child *child, char **command,
			       enum child_streams streams)
{
	struct rlimit limit;

	TRY(process_names_find(&sampler->names, &sampler->pids));
	if (command)
		TRY(child_prepare(child, command, streams));
	if (!sampler_options_attach(sampler)) {
		sampler->command_pid = child->pid;
		sampler->command = child->name;
	}
	/* Each thread takes descriptors on each CPU. The command, forked above, keeps its limit. */
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	feedback_choose_walkers(sampler);
	return NULL;
}
