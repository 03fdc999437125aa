/* Probes of the kernel's functions: whether it allows one, and if not, why. */
#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "core/text.h"
#include "sampler/perf/perf_ring.h"
#include "sampler/probes/probe.h"
#include "sampler/triggers/suggestions.h"
#include "symbols/kallsyms.h"

#define SWITCH_FUNCTION "finish_task_switch"
#define TRIAL_SWITCHES 8
#define TRIAL_SLEEP_US 100
#define MAX_TRIAL_SLEEPS 100

/* The list has the names even for a user from whom it hides the addresses. It may be NULL. */
static bool next_function(FILE *kallsyms, char name[static KIB])
{
	char line[KIB];

	while (kallsyms && fgets(line, sizeof(line), kallsyms)) {
		if (sscanf(line, "%*s %*1[tTwW] %1023s", name) == 1)
			return true;
	}
	return false;
}

/* Counts the functions that are called similar->wanted, and offers the others. */
static size_t search_kallsyms(struct suggestions *similar)
{
	OWNED(fclose) FILE *kallsyms = fopen(KALLSYMS_LIVE_PATH, "re");
	size_t count = 0;
	char name[KIB];

	while (next_function(kallsyms, name)) {
		if (strcmp(name, similar->wanted) == 0)
			count++;
		else if (!strstr(name, "__pfx_"))
			suggestions_offer(similar, name);
	}
	return count;
}

/* Link-time optimisation renames a static function, to "NAME$HASH" or "NAME.llvm.NUMBER". */
static bool is_renamed(const char *name, const char *function)
{
	const size_t length = strlen(function);

	return text_starts_with(name, function) && name[length] && !strstr(name, ".cfi_jt") &&
	       (kallsyms_plain_length(name, strlen(name)) == length ||
		text_starts_with(name + length, ".llvm."));
}

/* Gives the kernel's name for @function, if it has renamed exactly one; or NULL. */
static char *find_renamed(const char *function)
{
	OWNED(fclose) FILE *kallsyms = fopen(KALLSYMS_LIVE_PATH, "re");
	OWNED(free) char *found = NULL;
	char name[KIB];

	while (next_function(kallsyms, name)) {
		if (!is_renamed(name, function))
			continue;
		if (found)
			return NULL;
		found = strdup(name);
	}
	return TAKE(found);
}

/* Returns 0, or why the kernel refuses it. */
static int try_place(const struct probe_place *place)
{
	struct perf_event_attr attr = { .disabled = true };
	OWNED(close) int trial = -1;

	probe_place_describe(place, &attr);
	trial = perf_open(&attr, PERF_SCOPE_SELF, PERF_ANY_CPU);
	return trial < 0 ? errno : 0;
}

static struct error *refusal(int code, const char *function)
{
	struct suggestions similar = { .wanted = function };
	size_t count;

	if (code == EACCES || code == EPERM)
		return error_new(code, "this user may not set kprobes\nRun dwprof with sudo.");
	count = search_kallsyms(&similar);
	if (!count)
		return suggestions_explain(&similar,
					   error_new(ENOENT, "this kernel has no such function"),
					   "It may be inlined, or in a module that is not loaded.");
	if (count > 1 && code == EADDRNOTAVAIL)
		return error_new(code, "this kernel has %zu functions of that name", count);
	return error_system(code, "this kernel does not let that function be probed");
}

struct error *kprobes_find(const struct probe_request *request, const char *name,
			   const struct probe_targets *targets, probe_list *probes)
{
	struct probe_place blank = { .site.is_entry = true }, *place;
	struct probe *probe;
	char *renamed;
	int code;

	TRY(probe_source_type("kprobe", &blank.perf_type));
	TRY(probe_list_add(probes, PROBE_KPROBE, name, &probe));
	TRY_ALLOC(vector_push(&probe->places, blank));
	place = &probe->places.items[0];
	TRY_ALLOC(place->target = strdup(request->name));
	code = try_place(place);
	renamed = code == ENOENT ? find_renamed(request->name) : NULL;
	if (renamed) {
		free(place->target);
		place->target = renamed;
		code = try_place(place);
	}
	return code ? refusal(code, request->name) : probe_make_format(probe, 0);
}

/*
 * A compiler may add a suffix such as ".isra.0", split off pieces that not every call runs, and for
 * CFI add an entry in a table of jumps.
 */
static bool is_switch_function(const char *name)
{
	return text_starts_with(name, SWITCH_FUNCTION) &&
	       strchr(".$", name[strlen(SWITCH_FUNCTION)]) && !strstr(name, ".cold") &&
	       !strstr(name, ".part") && !strstr(name, ".cfi_jt");
}

static long count_own_sleeps(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* The function may exist for new threads alone, while the scheduler has it inlined. */
static bool is_hit_at_switches(int kprobe, int cpu)
{
	cpu_set_t usual, pinned;
	uint64_t hits = 0;
	long first;

	CPU_ZERO(&pinned);
	CPU_SET(cpu, &pinned);
	if (sched_getaffinity(0, sizeof(usual), &usual) ||
	    sched_setaffinity(0, sizeof(pinned), &pinned))
		return false;
	ioctl(kprobe, PERF_EVENT_IOC_ENABLE, 0);
	first = count_own_sleeps();
	for (int i = 1; i < MAX_TRIAL_SLEEPS && count_own_sleeps() < first + TRIAL_SWITCHES; i++)
		usleep(i * TRIAL_SLEEP_US);
	ioctl(kprobe, PERF_EVENT_IOC_DISABLE, 0);
	sched_setaffinity(0, sizeof(usual), &usual);
	return read(kprobe, &hits, sizeof(hits)) > 0 && hits >= TRIAL_SWITCHES;
}

static int open_if_hit(const struct perf_event_attr *attr)
{
	const int cpu = sched_getcpu();
	OWNED(close) int kprobe = perf_open(attr, PERF_SCOPE_ALL, (uint32_t)cpu);

	return kprobe >= 0 && is_hit_at_switches(kprobe, cpu) ? take_fd(&kprobe) : -1;
}

int kprobes_open_switch(void)
{
	char name[KIB];
	struct probe_place place = { .target = name };
	OWNED(error_free) struct error *error = probe_source_type("kprobe", &place.perf_type);
	OWNED(fclose) FILE *kallsyms = error ? NULL : fopen(KALLSYMS_LIVE_PATH, "re");
	struct perf_event_attr attr = { .disabled = true };

	probe_place_describe(&place, &attr);
	while (next_function(kallsyms, name)) {
		if (is_switch_function(name))
			return open_if_hit(&attr);
	}
	return -1;
}
