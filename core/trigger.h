/*
 * A trigger is what makes samples: an "event" in perf's words. Its kind says what a sample stands
 * for, and its unit says what the sample's period measures. Code goes by these two, never by the
 * name.
 */
#pragma once

#include "core/base.h"

#define TRIGGER_MAX_COUNT 4096

#define TRIGGER_NAME_WAITS "offcpu-time"
#define TRIGGER_NAME_WAKERS "offcpu-waker"
#define TRIGGER_NAME_ALLOCATIONS "heap-alloc"
#define TRIGGER_NAME_LIVE_BLOCKS "heap-live"
#define TRIGGER_PREFIX_CALLS "duration:"

enum trigger_kind {
	TRIGGER_OTHER,	/* such as page faults or cache misses */
	TRIGGER_CLOCK,	/* CPU time, by a timer */
	TRIGGER_CYCLES, /* CPU time, by a hardware counter */
	TRIGGER_PROBE,	/* the hits of a tracepoint, a kprobe, a uprobe or a USDT probe */
	TRIGGER_WAITS,	/* a sample has the time of a wait's end, and its length as the period */
	TRIGGER_WAKERS, /* a sample of the thread that ended a wait, just before the wait's own */
	TRIGGER_CALLS,	/* a sample has the time of a call's return, and its length as the period */
	TRIGGER_ALLOCATIONS, /* blocks of the heap, as they are allocated */
	TRIGGER_LIVE_BLOCKS, /* those of them that were not freed, as the recording ends */
};

/* Recordings store these numbers. Each has a row in report/units.c. */
enum trigger_unit {
	UNIT_EVENTS,
	UNIT_NANOSECONDS,
	UNIT_BYTES,
	UNIT_COUNT,
};

struct trigger {
	uint32_t id;	    /* triggers are announced in the order of their ids, from 0 */
	const char *name;   /* as perf prints it */
	uint32_t perf_type; /* from perf_event_attr */
	uint64_t perf_config;
	uint64_t frequency_hz; /* either this is set... */
	uint64_t period;       /* ...or this */
	enum trigger_unit unit;
	enum trigger_kind kind;
	bool shows_cpu;	    /* perf would have kept each sample's CPU, so script prints it */
	bool lacks_chains;  /* no call chain was asked for: a stack is just its leaf */
	const char *format; /* a tracepoint's "format" file from tracefs; or NULL, or empty */
};
