/* Finds out whether the kernel will probe one of its functions, and if not, why. */
#include <errno.h>

#include "sampler/perf/perf_ring.h"
#include "sampler/probes/probe.h"
#include "sampler/triggers/suggestions.h"

/* Counts the functions that are called similar->wanted, and offers the others. */
static size_t search_kallsyms(struct suggestions *similar)
{
	OWNED(fclose) FILE *file = fopen("/proc/kallsyms", "re");
	OWNED(free) char *line = NULL;
	size_t capacity = 0, count = 0;

	while (file && getline(&line, &capacity, file) > 0) {
		char *rest = line + strcspn(line, " "), *name;

		if (strncasecmp(rest, " t ", 3) != 0 && strncasecmp(rest, " w ", 3) != 0)
			continue;
		rest += 3;
		name = strsep(&rest, "\t\n");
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
