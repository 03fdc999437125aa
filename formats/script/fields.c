#include "formats/script/fields.h"

#include <errno.h>

#include "core/text.h"

#define FRAME_FIELDS (SCRIPT_IP | SCRIPT_SYM | SCRIPT_SYMOFF | SCRIPT_DSO)

/* In the order of the bits of enum script_field. */
static const char *const field_names[] = { "comm",   "pid",	"tid",	  "cpu", "time",   "tod",
					   "period", "event",	"trace",  "ip",	 "sym",	   "symoff",
					   "dso",    "srcline", "method", "end", "length", "lock" };

static const char *const type_prefixes[PERF_TYPE_MAX] = {
	[PERF_TYPE_HARDWARE] = "hw:",	   [PERF_TYPE_SOFTWARE] = "sw:",
	[PERF_TYPE_TRACEPOINT] = "trace:", [PERF_TYPE_RAW] = "raw:",
	[PERF_TYPE_BREAKPOINT] = "break:",
};

static struct error *find_field(const char *name, size_t length, uint32_t *field)
{
	CLEANUP(buffer_deinit) struct buffer known = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(field_names); i++) {
		if (strlen(field_names[i]) == length && memcmp(field_names[i], name, length) == 0) {
			*field = BIT(i);
			return NULL;
		}
		buffer_text(&known, i ? "," : "");
		buffer_text(&known, field_names[i]);
	}
	return error_new(EINVAL, "there is no field '%.*s'; choose from %s", (int)length, name,
			 buffer_string(&known));
}

static struct error *apply(struct script_field_changes *changes, const char *list)
{
	bool is_relative = *list == '+' || *list == '-';

	if (!is_relative)
		*changes = (struct script_field_changes){ .removed = UINT32_MAX };
	for (const char *item = list;; item++) {
		bool removes = *item == '-';
		uint32_t field = 0;
		size_t length;

		if ((removes || *item == '+') != is_relative)
			return error_new(EINVAL,
					 "cannot mix fields with and without + or - in '%s'", list);
		item += is_relative;
		length = strcspn(item, ",");
		TRY(find_field(item, length, &field));
		changes->removed |= field;
		changes->added = removes ? changes->added & ~field : changes->added | field;
		item += length;
		if (!*item)
			return NULL;
	}
}

struct error *script_fields_parse(struct script_fields *fields, const char *list)
{
	for (size_t type = 0; type < PERF_TYPE_MAX; type++) {
		if (type_prefixes[type] && text_starts_with(list, type_prefixes[type]))
			return apply(&fields->by_type[type], list + strlen(type_prefixes[type]));
	}
	for (size_t type = 0; type < PERF_TYPE_MAX; type++)
		TRY(apply(&fields->by_type[type], list));
	return NULL;
}

bool script_fields_add(const struct script_fields *fields, enum script_field field)
{
	for (size_t type = 0; type < PERF_TYPE_MAX; type++) {
		if (fields->by_type[type].added & field)
			return true;
	}
	return false;
}

uint32_t script_fields_of(const struct script_fields *fields, const struct trigger *trigger,
			  bool shows_chains)
{
	uint32_t type = trigger->perf_type < PERF_TYPE_MAX ? trigger->perf_type : PERF_TYPE_RAW;
	uint32_t defaults = SCRIPT_COMM | SCRIPT_TID | SCRIPT_TIME | SCRIPT_EVENT | SCRIPT_TRACE;

	if (trigger->shows_cpu)
		defaults |= SCRIPT_CPU;
	if (type != PERF_TYPE_TRACEPOINT)
		defaults |= SCRIPT_PERIOD;
	if (type != PERF_TYPE_TRACEPOINT || shows_chains)
		defaults |= FRAME_FIELDS;
	return (defaults & ~fields->by_type[type].removed) | fields->by_type[type].added;
}
