/* Probes of the kernel's functions: whether it allows one, and if not, why. */
#include <errno.h>
#include <sched.h>

#include "core/text.h"
#include "sampler/perf/perf_ring.h"
#include "sampler/probes/probe.h"
#include "sampler/triggers/suggestions.h"
#include "symbols/kallsyms.h"

#define SWITCH_FUNCTION "finish_task_switch"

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
	struct perf_event_attr attr = { .disabled = true };
	struct probe_place place = { .site.is_entry = true };
	OWNED(close) int trial = -1;
	struct probe *probe;

	TRY(probe_source_type("kprobe", &place.perf_type));
	TRY(probe_list_add(probes, PROBE_KPROBE, name, &probe));
	TRY_ALLOC(vector_push(&probe->places, place));
	TRY_ALLOC(probe->places.items[0].target = strdup(request->name));
	probe_place_describe(&probe->places.items[0], &attr);
	trial = perf_open(&attr, PERF_SCOPE_SELF, PERF_ANY_CPU);
	return trial < 0 ? refusal(errno, request->name) : probe_make_format(probe, 0);
}

/* A compiler may add a suffix such as ".isra.0", and split off pieces that not every call runs. */
static bool is_switch_function(const char *name)
{
	return text_starts_with(name, SWITCH_FUNCTION) &&
	       strchr(".", name[strlen(SWITCH_FUNCTION)]) && !strstr(name, ".cold") &&
	       !strstr(name, ".part");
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
			return perf_open(&attr, PERF_SCOPE_ALL, (uint32_t)sched_getcpu());
	}
	return -1;
}
