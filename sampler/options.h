/* What to sample, and how. */
#pragma once

#include "bpf/walker.h"
#include "core/error.h"
#include "core/snapshot.h"
#include "core/vector.h"
#include "sampler/heap/options.h"
#include "sampler/triggers/trigger_plan.h"

#define SAMPLER_DEFAULT_HZ 999
#define SAMPLER_MAX_HZ UINT64_MAX /* whatever the kernel allows */
#define SAMPLER_MAX_STACK_BYTES SNAPSHOT_MAX_BYTES
#define SAMPLER_DEFAULT_STACK_BYTES SAMPLER_MAX_STACK_BYTES
#define SAMPLER_DEFAULT_OPEN_STACK_BYTES (256 * KIB)
#define SAMPLER_MAX_RING_BYTES (1024 * MIB)

typedef VECTOR(uint32_t) id_list;

#define TIME_WINDOW_NEVER UINT64_MAX

/* A stretch of time in which to sample, counted from the start of the recording. */
struct time_window {
	uint64_t start_ns;
	uint64_t end_ns;
};

typedef VECTOR(struct time_window) time_windows;

enum sampler_backend {
	BACKEND_AUTO,
	BACKEND_BPF,
	BACKEND_PERF,
};

/* Processes by name. process_names_find() turns @programs into ids; the sampler finds the app. */
struct process_names {
	VECTOR(char *) programs; /* a process's name, or the first word of its command line */
	const char *app; /* an Android package, whose processes are PACKAGE and PACKAGE:ANY */
};

static inline bool process_names_are_given(const struct process_names *names)
{
	return names->programs.count || names->app;
}

/* Running processes whose runtimes are known at the start, so that no sample lacks their calls. */
struct walked_processes {
	size_t count;
	struct walked_process {
		uint32_t pid;
		struct walker_description description;
	} items[32];
};

struct sampler_options {
	struct process_names names; /* beside @pids */

	/* One of these names the targets. */
	id_list pids;	      /* running processes */
	id_list tids;	      /* running threads */
	const char *cgroup;   /* the processes in a cgroup, and in those below it */
	bool all_processes;   /* those of dwprof's PID namespace */
	uint32_t command_pid; /* a child that is waiting to exec, and is sampled from then on */
	const char *command;  /* what it will run */

	bool inherit; /* follow descendants, and the threads that start later */
	id_list cpus; /* sample only on these, unless it is empty */

	trigger_plans triggers; /* if empty, cycles or else the CPU's clock */
	uint64_t frequency_hz;	/* at most one of these is set, for triggers that set neither */
	uint64_t period;
	unsigned levels;    /* enum trigger_level, for triggers that name none; or 0 */
	bool switch_events; /* also tell when each target enters and leaves a CPU */

	time_windows windows; /* in order; if there are none, sample throughout */
	const char *control;  /* as control_open() takes it, or NULL */

	bool adds_default;	/* sample cycles or the clock first, though there are @triggers */
	uint64_t min_wait_ns;	/* leave out shorter waits and calls... */
	uint64_t max_wait_ns;	/* ...and longer ones, unless this is 0 */
	uint64_t split_wait_ns; /* unless 0: this often, record the long waits so far */
	struct heap_options heap;

	enum sampler_backend backend;
	size_t ring_bytes;	   /* for each CPU's samples: a power of two; or 0 to choose */
	uint32_t stack_bytes;	   /* the most to copy; 0 walks frame pointers instead */
	uint32_t open_stack_bytes; /* the same, of a stack whose end is not known: a fibre's */
	uint32_t max_stack;
	struct language_choice languages;
	uint32_t walkers; /* a mask of those to load at once; others are loaded when needed */
	struct walked_processes first_walked;
	walker_runner *run_walker; /* for threads that BPF cannot read; or NULL */

	const char *command_line; /* for the header */
	struct notes *notes;
};

/* Whether the options name targets that are running already. */
static inline bool sampler_options_attach(const struct sampler_options *options)
{
	return options->pids.count || options->tids.count || options->cgroup ||
	       options->all_processes || process_names_are_given(&options->names);
}

/* Whether the threads and processes that the targets start become targets. */
static inline bool sampler_options_inherit(const struct sampler_options *options)
{
	return (options->inherit || options->all_processes) && !options->tids.count;
}

/* How long sampling waits after the start: TIME_WINDOW_NEVER if it waits for a command. */
static inline uint64_t sampler_options_delay_ns(const struct sampler_options *options)
{
	return options->windows.count ? options->windows.items[0].start_ns : 0;
}

/* Whether a trigger samples every hit, so that no rate bounds how fast samples come. */
static inline bool sampler_options_bursts(const struct sampler_options *options)
{
	vector_for_each(plan, &options->triggers) {
		uint64_t period =
			plan->attr.sample_period ? plan->attr.sample_period : options->period;

		if (plan->kind == TRIGGER_CALLS || plan->kind == TRIGGER_ALLOCATIONS)
			return true;
		if (plan->probe && period <= 1 && (period || !options->frequency_hz))
			return true;
	}
	return false;
}

static inline bool id_list_has(const id_list *list, uint32_t wanted)
{
	vector_for_each(id, list) {
		if (*id == wanted)
			return true;
	}
	return false;
}
