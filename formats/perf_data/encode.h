/* The kernel's records, as perf_event_open(2) defines them, for the triggers of a written file. */
#pragma once

#include "core/buffer.h"
#include "core/event.h"
#include "formats/perf_data/layout.h"

/* A record's size is 16 bits, and a multiple of 8. */
#define PERF_RECORD_MAX_SIZE 65528

/* What a sample holds to name its trigger. perf keeps 0 for the records that it makes up. */
static inline uint64_t perf_encode_id(uint32_t trigger)
{
	return (uint64_t)trigger + 1;
}

struct perf_event_attr perf_encode_attr(const struct trigger *trigger);

/* Returns where the record starts, for perf_encode_end() to pad it and fill in its size. */
size_t perf_encode_begin(struct buffer *to, uint32_t type, uint16_t misc);
void perf_encode_end(struct buffer *to, size_t start);

/* Adds @text, cut to what a record has room for, then zeros: at least one, up to @alignment. */
void perf_encode_text(struct buffer *to, const char *text, size_t alignment);

/* Returns how many frames it had to leave out. */
uint32_t perf_encode_sample(struct buffer *to, const struct perf_event_attr *attr,
			    const struct event *event);

/* Any other event but an exit, if perf has a record for it. @attr is the first trigger's. */
void perf_encode_event(struct buffer *to, const struct perf_event_attr *attr,
		       const struct event *event);

/* A record, or an entry of PERF_FEATURE_BUILD_ID, if the mapping's file has a build id. */
void perf_encode_build_id(struct buffer *to, const struct mapping_event *mapping);
