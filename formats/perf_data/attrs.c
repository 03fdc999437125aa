#include "formats/perf_data/attrs.h"

#include <errno.h>
#include <inttypes.h>

#include "core/text.h"

#define FIELD_SIZE sizeof(uint64_t)

struct error *perf_attrs_add_id(struct perf_attrs *attrs, uint64_t index, uint64_t id)
{
	TRY_ALLOC(index >= attrs->list.count || map_set_number(&attrs->by_id, id, index + 1));
	return NULL;
}

struct error *perf_attrs_add(struct perf_attrs *attrs, struct cursor attr, struct cursor ids)
{
	struct perf_attr new = { .trigger = PERF_NO_TRIGGER };

	if (attrs->list.count == TRIGGER_MAX_COUNT)
		return error_new(E2BIG, "it has more than %d events", TRIGGER_MAX_COUNT);
	if (attr.size < PERF_ATTR_SIZE_VER0)
		return error_new(EINVAL, "the description of an event is cut short");
	cursor_copy(&attr, &new.attr, MIN(attr.size, sizeof(new.attr)));
	TRY_ALLOC(vector_push(&attrs->list, new));
	while (cursor_left(&ids) >= FIELD_SIZE)
		TRY(perf_attrs_add_id(attrs, attrs->list.count - 1, cursor_u64(&ids)));
	return NULL;
}

struct perf_attr *perf_attrs_by_id(const struct perf_attrs *attrs, uint64_t id)
{
	uint64_t number = attrs->list.count == 1 ? 1 : map_get_number(&attrs->by_id, id);

	return number ? &attrs->list.items[number - 1] : NULL;
}

static bool is_sample(struct cursor record)
{
	return cursor_u32(&record) == PERF_RECORD_SAMPLE;
}

/* Reads the word of a sample that comes just after the fields in the mask @before. */
static uint64_t word_after(struct cursor record, uint64_t before)
{
	cursor_seek(&record, (1 + __builtin_popcountll(before)) * FIELD_SIZE);
	return cursor_u64(&record);
}

/* Reads the word of any other record that comes just before its last fields, the mask @after. */
static uint64_t word_before(struct cursor record, uint64_t after)
{
	cursor_seek(&record, record.size - (1 + __builtin_popcountll(after)) * FIELD_SIZE);
	return cursor_u64(&record);
}

/* All the events of a file have their ids in the same place. */
static uint64_t id_of(const struct perf_event_attr *attr, struct cursor record)
{
	uint64_t type = attr->sample_type;

	if (!is_sample(record) && !attr->sample_id_all)
		return 0;
	if (type & PERF_SAMPLE_IDENTIFIER)
		return is_sample(record) ? word_after(record, 0) : word_before(record, 0);
	if (!(type & PERF_SAMPLE_ID))
		return 0;
	if (is_sample(record))
		return word_after(record, type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						  PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
	return word_before(record, type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
}

struct perf_attr *perf_attrs_of_record(const struct perf_attrs *attrs, struct cursor record)
{
	struct perf_attr *first = attrs->list.items, *found;
	uint64_t id;

	if (attrs->list.count <= 1)
		return first;
	id = id_of(&first->attr, record);
	found = id ? perf_attrs_by_id(attrs, id) : first;
	return found || is_sample(record) ? found : first;
}

uint64_t perf_attrs_time_of(const struct perf_attrs *attrs, struct cursor record)
{
	const struct perf_attr *attr = perf_attrs_of_record(attrs, record);
	uint64_t type = attr ? attr->attr.sample_type : 0, time_ns;

	/* If only the samples have times, the order of the file is the best there is. */
	if (!(type & PERF_SAMPLE_TIME) || !attr->attr.sample_id_all)
		return 0;
	if (is_sample(record))
		time_ns = word_after(
			record, type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID));
	else
		time_ns = word_before(record, type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
						      PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
	return time_ns == UINT64_MAX ? 0 : time_ns;
}

/* For a file without names, as a killed perf leaves it. */
static void make_up_name(struct buffer *name, const struct perf_event_attr *attr)
{
	static const char *const names[][10] = {
		[PERF_TYPE_HARDWARE] = { "cycles", "instructions", "cache-references",
					 "cache-misses", "branches", "branch-misses", "bus-cycles",
					 "stalled-cycles-frontend", "stalled-cycles-backend",
					 "ref-cycles" },
		[PERF_TYPE_SOFTWARE] = { "cpu-clock", "task-clock", "page-faults",
					 "context-switches", "cpu-migrations", "minor-faults",
					 "major-faults", "alignment-faults", "emulation-faults",
					 "dummy" },
	};
	uint32_t config = attr->config; /* the upper half tells a hybrid CPU's cores apart */

	if (attr->type < ARRAY_SIZE(names) && config < ARRAY_SIZE(names[0]))
		buffer_text(name, names[attr->type][config]);
	else
		buffer_printf(name, "type-%u-config-%#" PRIx64, attr->type, (uint64_t)attr->config);
	if (attr->exclude_kernel || attr->exclude_user || attr->precise_ip)
		buffer_u8(name, ':');
	if (attr->exclude_kernel || attr->exclude_user)
		buffer_u8(name, attr->exclude_kernel ? 'u' : 'k');
	buffer_repeat(name, 'p', attr->precise_ip);
}

/* In "cpu_core/cycles/u", the part after the kind of core; or NULL. */
static const char *after_core_kind(const char *name)
{
	const char *slash = name ? strchr(name, '/') : NULL;

	if (!slash || !(text_starts_with(name, "cpu_") || text_starts_with(name, "armv") ||
			text_starts_with(name, "apple_")))
		return NULL;
	return slash + 1;
}

/* Whether the two count the same thing on different kinds of core. */
static bool are_twins(const struct perf_attr *a, const struct perf_attr *b)
{
	const char *a_rest = after_core_kind(a->name), *b_rest = after_core_kind(b->name);
	const struct perf_event_attr *x = &a->attr, *y = &b->attr;

	if (a_rest && b_rest)
		return strcmp(a_rest, b_rest) == 0 && a->name != b->name;
	return x->type == y->type &&
	       (x->type == PERF_TYPE_HARDWARE || x->type == PERF_TYPE_HW_CACHE) &&
	       x->config != y->config && (uint32_t)x->config == (uint32_t)y->config &&
	       x->exclude_kernel == y->exclude_kernel && x->exclude_user == y->exclude_user;
}

/* Twins go by the name that they would have on another CPU: "cpu_core/cycles/u" is "cycles:u". */
static void add_name(struct buffer *name, const struct perf_attr *attr, bool has_twin)
{
	const char *rest = has_twin ? after_core_kind(attr->name) : NULL;
	size_t length = rest ? strcspn(rest, "/") : 0;

	if (rest) {
		const char *modifiers = rest + length + !!rest[length];

		buffer_add(name, rest, length);
		buffer_text(name, *modifiers && *modifiers != ':' ? ":" : "");
		buffer_text(name, modifiers);
	} else if (attr->name) {
		buffer_text(name, attr->name);
	} else {
		make_up_name(name, &attr->attr);
	}
}

static struct trigger trigger_of(const struct perf_attr *described, const char *name, bool has_twin)
{
	const struct perf_event_attr *attr = &described->attr;
	bool is_clock =
		attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;

	return (struct trigger){
		.id = described->trigger,
		.perf_type = attr->type,
		.perf_config = has_twin ? (uint32_t)attr->config : attr->config,
		.frequency_hz = attr->freq ? attr->sample_freq : 0,
		.period = attr->freq ? 0 : attr->sample_period,
		.shows_cpu = attr->sample_type & PERF_SAMPLE_CPU,
		.lacks_chains =
			!(attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) &&
			!perf_attr_is_of_waits(described),
		.format = described->format,
		.unit = is_clock ? UNIT_NANOSECONDS : trigger_unit_by_name(name),
		.kind = trigger_kind_by_name(name, attr->type),
	};
}

struct error *perf_attrs_announce(struct perf_attrs *attrs, struct perf_attr *attr,
				  struct catalog *catalog, struct stage *stage, uint64_t time_ns)
{
	struct event event = { .type = EVENT_TRIGGER, .time_ns = time_ns };
	CLEANUP(buffer_deinit) struct buffer name = { 0 };
	bool has_twin = false;

	if (attr->trigger != PERF_NO_TRIGGER)
		return NULL;
	attr->trigger = attrs->trigger_count++;
	vector_for_each(other, &attrs->list) {
		if (other->trigger == PERF_NO_TRIGGER && are_twins(attr, other)) {
			other->trigger = attr->trigger;
			has_twin = true;
		}
	}
	add_name(&name, attr, has_twin);
	event.trigger = trigger_of(attr, buffer_string(&name), has_twin);
	event.trigger.name = catalog_string(catalog, buffer_string(&name));
	TRY_ALLOC(event.trigger.name && !name.failed);
	return stage_take(stage, &event);
}

void perf_attrs_deinit(struct perf_attrs *attrs)
{
	vector_deinit(&attrs->list);
	map_deinit(&attrs->by_id);
}
