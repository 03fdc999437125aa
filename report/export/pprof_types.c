#include "report/export/pprof_types.h"

#include <ctype.h>
#include <string.h>

bool pprof_type_is_cpu_time(const struct profile_event *event)
{
	return event->kind == TRIGGER_CLOCK ||
	       (event->kind == TRIGGER_CYCLES && event->unit == UNIT_NANOSECONDS);
}

/*
 * Pyroscope files a profile under CPU if a type has "cpu" in it, and refuses a type that has '-'.
 * It and Parca join names with ':' to make the id of a profile's type.
 */
void pprof_type_add_name(struct buffer *to, const struct profile_event *event)
{
	/* As in Go's profiles of the heap, by which pprof and the collectors know them. */
	if (event->kind == TRIGGER_ALLOCATIONS || event->kind == TRIGGER_LIVE_BLOCKS) {
		buffer_text(to, event->kind == TRIGGER_ALLOCATIONS ? "alloc_space" : "inuse_space");
		return;
	}
	if (event->kind == TRIGGER_CYCLES && !strstr(event->name, "cpu"))
		buffer_text(to, "cpu_");
	for (const char *letter = event->name; *letter; letter++)
		buffer_u8(to, isascii(*letter) && isalnum(*letter) ? *letter : '_');
}
