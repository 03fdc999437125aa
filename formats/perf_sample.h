/* PERF_RECORD_SAMPLE, with any of the fields that perf_event_open(2) defines. */
#pragma once

#include <linux/perf_event.h>

#include "core/cursor.h"
#include "core/event.h"

/* The event points into this struct and into the record, so neither may move while it is in use. */
struct perf_sample {
	struct event event; /* its trigger is 0, and its ids and CPU are UINT32_MAX if not known */
	struct snapshot snapshot;
	uint64_t address;	  /* of the instruction that was sampled */
	bool is_in_kernel;	  /* whether that is the kernel's */
	uint64_t id;		  /* of the perf event; 0 if not known */
	uint64_t cgroup_id;	  /* 0 if not known */
	uint64_t deferred_cookie; /* not 0 if the user chain comes in a record of its own */
	struct cursor counters;	  /* for perf_sample_next_counter() */
};

/*
 * Decodes one record, header included, that a kernel for @arch wrote for an event with @attr. Its
 * bytes must be aligned to 8. Returns false if they are too few for the fields.
 *
 * Nothing is copied but the registers. The snapshot starts at the stack pointer: it lacks the red
 * zone. A sample with neither a chain nor a snapshot gets its own address as a chain of one.
 */
MUST_CHECK bool perf_sample_decode(struct cursor record, const struct perf_event_attr *attr,
				   enum arch arch, struct perf_sample *sample);

/* One value of PERF_SAMPLE_READ. */
struct perf_counter {
	uint64_t id; /* 0 without PERF_FORMAT_ID */
	uint64_t value;
};

/* Takes the next of the sample's counters, if there is one. */
bool perf_sample_next_counter(struct perf_sample *sample, const struct perf_event_attr *attr,
			      struct perf_counter *counter);

/* The sample_regs_user that asks for all that a snapshot of @arch holds. */
uint64_t perf_sample_register_mask(enum arch arch);
