/* The perf events of a file: their attributes and names, and which of them a record belongs to. */
#pragma once

#include <linux/perf_event.h>

#include "core/catalog.h"
#include "core/cursor.h"
#include "core/map.h"
#include "core/stage.h"
#include "formats/trigger_names.h"

#define PERF_NO_TRIGGER UINT32_MAX

struct perf_attr {
	struct perf_event_attr attr; /* fields that the file lacks are zeros */
	const char *name;	     /* interned; NULL if the file gives none */
	const char *format;	     /* of a tracepoint's fields; interned, or NULL */
	uint32_t trigger;	     /* PERF_NO_TRIGGER until it is announced */
	bool begins_waits;	     /* see simpleperf_waits.h */
};

/* All zeros is an empty one. */
struct perf_attrs {
	VECTOR(struct perf_attr) list;
	struct map by_id; /* the index plus one */
	uint32_t trigger_count;
};

/* @attr may be of any version. @ids holds the event's ids, 8 bytes each. */
MUST_CHECK struct error *perf_attrs_add(struct perf_attrs *attrs, struct cursor attr,
					struct cursor ids);
MUST_CHECK struct error *perf_attrs_add_id(struct perf_attrs *attrs, uint64_t index, uint64_t id);

/* These return NULL if there is no such event. Other records than samples default to the first. */
struct perf_attr *perf_attrs_by_id(const struct perf_attrs *attrs, uint64_t id);
struct perf_attr *perf_attrs_of_record(const struct perf_attrs *attrs, struct cursor record);

/* The time of one of the kernel's records, or 0. */
uint64_t perf_attrs_time_of(const struct perf_attrs *attrs, struct cursor record);

/*
 * Gives @stage a trigger for @attr, once. A hybrid CPU has one perf event for each kind of core;
 * such twins share a trigger.
 */
MUST_CHECK struct error *perf_attrs_announce(struct perf_attrs *attrs, struct perf_attr *attr,
					     struct catalog *catalog, struct stage *stage,
					     uint64_t time_ns);

/* Whether the event is only there to carry mappings and names of threads. */
static inline bool perf_attr_is_dummy(const struct perf_attr *attr)
{
	return attr->attr.type == PERF_TYPE_SOFTWARE && attr->attr.config == PERF_COUNT_SW_DUMMY;
}

/* Whether it is the event of `perf record --off-cpu`. */
static inline bool perf_attr_is_of_waits(const struct perf_attr *attr)
{
	return attr->attr.type == PERF_TYPE_SOFTWARE &&
	       attr->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       trigger_kind_by_name(attr->name, attr->attr.type) == TRIGGER_WAITS;
}

void perf_attrs_deinit(struct perf_attrs *attrs);
