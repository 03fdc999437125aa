#include "sampler/bpf/switch_probe.h"

#include <sched.h>
#include <stdio.h>

#include "core/text.h"
#include "sampler/perf/perf_ring.h"
#include "sampler/probes/probe.h"
#include "symbols/kallsyms.h"

#define FUNCTION "finish_task_switch"

/* A compiler may add a suffix such as ".isra.0", and split off pieces that not every call runs. */
static bool is_function(const char *name)
{
	return text_starts_with(name, FUNCTION) && strchr(".", name[strlen(FUNCTION)]) &&
	       !strstr(name, ".cold") && !strstr(name, ".part");
}

/* The list has the names even for a user from whom it hides the addresses. */
static char *find_function(void)
{
	OWNED(fclose) FILE *list = fopen(KALLSYMS_LIVE_PATH, "re");
	char line[KIB], name[KIB];

	while (list && fgets(line, sizeof(line), list)) {
		if (sscanf(line, "%*s %*[tT] %1023s", name) == 1 && is_function(name))
			return strdup(name);
	}
	return NULL;
}

int switch_probe_open(void)
{
	struct probe_place place = { 0 };
	OWNED(error_free) struct error *error = probe_source_type("kprobe", &place.perf_type);
	OWNED(free) char *name = error ? NULL : find_function();
	struct perf_event_attr attr = { .disabled = true };

	if (!name)
		return -1;
	place.target = name;
	probe_place_describe(&place, &attr);
	return perf_open(&attr, PERF_SCOPE_ALL, (uint32_t)sched_getcpu());
}
