#include "sampler/triggers/triggers.h"

#include <errno.h>
#include <string.h>

#include "sampler/probes/spelling.h"
#include "sampler/triggers/counters.h"
#include "sampler/triggers/waits.h"

static trigger_parser *const parsers[] = { waits_parse, counters_parse, probes_parse };

static struct error *parse_name(const char *name, trigger_plans *plans)
{
	struct suggestions similar = { .wanted = name };
	size_t count = plans->count;

	if (name[0] == '{')
		return error_new(EINVAL, "groups of events are not supported: drop the braces");
	if (strcmp(name, TRIGGER_NAME_ALLOCATIONS) == 0 ||
	    strcmp(name, TRIGGER_NAME_LIVE_BLOCKS) == 0)
		return error_new(EINVAL, "the event %s comes from `record --heap`", name);
	for (size_t i = 0; i < ARRAY_SIZE(parsers); i++) {
		TRY(parsers[i](name, plans));
		if (plans->count > count)
			return NULL;
	}
	counters_offer_names(&similar);
	return suggestions_explain(
		&similar, error_new(EINVAL, "'%s' is not an event that dwprof knows", name),
		"It takes such names as cycles:u, page-faults, sched:sched_switch "
		"and uprobe:libc:malloc.");
}

/* A comma between the slashes of "NAME/TERM,TERM/" ends no name. After a colon they are a path. */
static size_t name_length(const char *list)
{
	size_t length = strcspn(list, ",:/");

	if (list[length] == '/')
		length += 1 + strcspn(list + length + 1, "/");
	length += strcspn(list + length, ",");
	/* Nor does a comma before a space, as in a uprobe's "pack<int, char>". */
	while (memchr(list, ':', length) && list[length] && list[length + 1] == ' ')
		length += 1 + strcspn(list + length + 1, ",");
	return length;
}

struct error *triggers_parse(const char *list, trigger_plans *plans)
{
	do {
		size_t length = name_length(list);
		OWNED(free) char *name = strndup(list, length);

		TRY_ALLOC(name);
		TRY(parse_name(name, plans));
		list += length;
	} while (*list++);
	return NULL;
}
