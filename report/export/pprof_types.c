#include "report/export/pprof_types.h"

#include <ctype.h>

#include "core/text.h"

/* The event may be spelled "cycles", "cycles:u" or "cpu_core/cycles/". */
static bool is_called(const struct profile_event *event, const char *word)
{
	const char *slash = strchr(event->name, '/'), *name = slash ? slash + 1 : event->name;

	if (text_starts_with(event->name, word))
		name = event->name;
	return text_starts_with(name, word) && strchr(":/,", name[strlen(word)]);
}

static bool is_cycles(const struct profile_event *event)
{
	return is_called(event, "cycles") || is_called(event, "cpu-cycles") ||
	       is_called(event, "ref-cycles");
}

bool pprof_type_is_cpu_time(const struct profile_event *event)
{
	return is_called(event, "cpu-clock") || is_called(event, "task-clock") ||
	       (is_cycles(event) && event->counts_ns);
}

/*
 * Pyroscope files a profile under CPU if a type has "cpu" in it, and refuses a type that has '-'.
 * It and Parca join names with ':' to make the id of a profile's type.
 */
void pprof_type_add_name(struct buffer *to, const struct profile_event *event)
{
	if (is_cycles(event) && !strstr(event->name, "cpu"))
		buffer_text(to, "cpu_");
	for (const char *letter = event->name; *letter; letter++)
		buffer_u8(to, isascii(*letter) && isalnum(*letter) ? *letter : '_');
}
