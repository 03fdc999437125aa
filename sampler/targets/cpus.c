#include "sampler/targets/cpus.h"

#include <errno.h>

#include "core/number.h"

/* The most that a kernel can be configured for, NR_CPUS with MAXSMP. */
#define MAX_CPUS 8192

struct error *cpus_parse(const char *text, id_list *cpus)
{
	const char *rest = text;
	uint64_t cpu, last;

	do {
		if (!number_take_range(&rest, &cpu, &last) || last >= MAX_CPUS ||
		    (*rest && *rest != ','))
			return error_new(EINVAL, "'%s' is not a list of CPUs, such as 0-3,8", text);
		for (; cpu <= last; cpu++)
			TRY_ALLOC(id_list_has(cpus, cpu) || vector_push(cpus, cpu));
	} while (*rest++);
	return NULL;
}

struct error *cpus_check(const id_list *wanted, const id_list *online)
{
	vector_for_each(cpu, wanted) {
		if (!id_list_has(online, *cpu))
			return error_new(ENODEV,
					 "CPU %u is offline or absent: `lscpu` lists those online",
					 *cpu);
	}
	return NULL;
}

uint32_t cpus_limit(const id_list *cpus)
{
	uint32_t limit = 0;

	vector_for_each(cpu, cpus)
		limit = MAX(limit, *cpu + 1);
	return limit;
}
