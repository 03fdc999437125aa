/*
 * While a tracepoint has several users, the kernel calls them from a function __traceiter_NAME.
 * That frame comes and goes with other people's tracing, and is left out of stacks.
 */
#include "core/text.h"
#include "sampler/probes/probe.h"

#define PREFIX " __traceiter_"

static bool is_called_by(const struct probe *probe, const char *iterator)
{
	const char *name;
	size_t length = strlen(iterator);

	if (probe->kind != PROBE_TRACEPOINT)
		return false;
	name = strchr(probe->name, ':') + 1;
	/* All system calls share sys_enter and sys_exit. */
	if (text_starts_with(probe->name, "syscalls:"))
		return text_starts_with(name, iterator);
	return strcspn(name, "/") == length && text_starts_with(name, iterator);
}

static void assign(const probe_list *probes, const char *iterator, uint64_t start, uint64_t end)
{
	vector_for_each(probe, probes) {
		if (is_called_by(probe, iterator)) {
			probe->places.items[0].site.iterator_start = start;
			probe->places.items[0].site.iterator_size = end - start;
		}
	}
}

static bool has_tracepoint(const probe_list *probes)
{
	vector_for_each(probe, probes) {
		if (probe->kind == PROBE_TRACEPOINT)
			return true;
	}
	return false;
}

void iterators_locate(const probe_list *probes)
{
	OWNED(fclose) FILE *file = has_tracepoint(probes) ? fopen("/proc/kallsyms", "re") : NULL;
	OWNED(free) char *line = NULL;
	char iterator[128] = "";
	size_t capacity = 0;
	uint64_t start = 0;

	while (file && getline(&line, &capacity, file) > 0) {
		const char *name = strstr(line, PREFIX);
		uint64_t address = name || *iterator ? strtoull(line, NULL, 16) : 0;

		/* It ends at the next symbol, unless that is out of order, as in some modules. */
		if (*iterator && address - start < 4 * KIB)
			assign(probes, iterator, start, address);
		name = name ? name + strlen(PREFIX) : "";
		*(char *)mempcpy(iterator, name, MIN(strcspn(name, "\t\n"), sizeof(iterator) - 1)) =
			'\0';
		start = address;
	}
}
