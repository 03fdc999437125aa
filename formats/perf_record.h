/* The records that the kernel writes to a perf event's ring, as perf_event_open(2) defines them. */
#pragma once

#include <linux/perf_event.h>

#include "core/cursor.h"
#include "core/event.h"

enum perf_record_result {
	PERF_RECORD_IS_EVENT,
	PERF_RECORD_IS_UNUSED, /* it says nothing that dwprof needs */
	PERF_RECORD_IS_DAMAGED,
};

/* Decodes one record, header included, of an event with @attr. @event points into its bytes. */
enum perf_record_result perf_record_decode(struct cursor record, const struct perf_event_attr *attr,
					   struct event *event);

/* Returns a record's own fields. @event gets the thread and time that follow them, or zeros. */
struct cursor perf_record_split(struct cursor record, const struct perf_event_attr *attr,
				struct event *event);

/* The kind of frames in a user mapping, by what the kernel calls it. */
enum frame_kind perf_mapping_kind(const char *path);
