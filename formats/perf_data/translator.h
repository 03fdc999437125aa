/* The translator turns the kernel's records in a perf.data, once they are in order, into events. */
#pragma once

#include "formats/perf_data/deferred.h"
#include "formats/perf_data/metadata.h"
#include "formats/perf_data/simpleperf_waits.h"
#include "formats/perf_data/waits.h"

/* What was left out, to be reported in notes. */
struct perf_omissions {
	uint64_t damaged;
	uint64_t without_event; /* samples whose id belongs to no event of the file */
	uint64_t unknown;      /* records of a type that may, for all that is known, hold samples */
	uint32_t unknown_type; /* the last of those */
};

/* The caller sets the first two fields, and leaves the rest zeros. */
struct perf_translator {
	struct perf_metadata *metadata;
	struct stage *stage;

	struct perf_omissions omissions;
	uint64_t sample_count;
	uint64_t time_ns;      /* the latest so far; records without a time get it */
	uint64_t lost_in_ring; /* what the kernel reported as it went... */
	uint64_t lost_in_all;  /* ...and perf's totals, at the end, of the same losses */
	struct map counters;   /* the last value of each, by id */
	struct map cgroups;    /* their interned paths, by id */
	bool has_waits;	       /* the file is from `perf record --off-cpu` */
	struct perf_waits waits;
	struct simpleperf_waits simpleperf_waits;
	struct perf_deferred deferred;
	VECTOR(uint64_t) chain;
};

/* Gives the header and the triggers. */
MUST_CHECK struct error *perf_translator_begin(struct perf_translator *translator,
					       uint64_t time_ns);

/* @record must be aligned to 8 bytes. */
MUST_CHECK struct error *perf_translator_take(struct perf_translator *translator,
					      struct cursor record);
MUST_CHECK struct error *perf_translator_end(struct perf_translator *translator, bool is_complete);
void perf_translator_deinit(struct perf_translator *translator);
