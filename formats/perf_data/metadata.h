/* What a perf.data says of itself, in a file's header and features or in a pipe's first records. */
#pragma once

#include "formats/perf_data/attrs.h"
#include "formats/perf_data/simpleperf_info.h"
#include "formats/perf_data/source.h"
#include "formats/perf_data/stored_names.h"

/* The kernel that was sampled. */
struct perf_kernel {
	struct build_id build_id;
	const char *landmark;	   /* a symbol such as "_text", or NULL... */
	uint64_t landmark_address; /* ...and where it was, since each boot moves the kernel */
	struct buffer kallsyms;	   /* the copy of that file which simpleperf may store */
};

/* Its strings are interned. */
struct perf_metadata {
	struct catalog *catalog;
	struct header header;
	uint64_t clock_time_ns; /* the samples' clock at the header's wall time, or 0 */
	bool is_simpleperf;
	bool has_arch; /* the file names one, whether or not dwprof knows it */
	struct simpleperf_info simpleperf;
	struct perf_kernel kernel;
	struct perf_attrs attrs;
	struct stored_names names;
	struct map modules; /* those with a build id, by their interned paths */
};

void perf_metadata_init(struct perf_metadata *metadata, struct catalog *catalog);
void perf_metadata_deinit(struct perf_metadata *metadata);

/* Whether perf_metadata_take_feature() has a use for it. */
bool perf_metadata_wants_feature(uint64_t feature);

/* A damaged feature gives what it can. The events that it names must have been added. */
MUST_CHECK struct error *perf_metadata_take_feature(struct perf_metadata *metadata,
						    uint64_t feature, struct cursor bytes);

/* Takes a record that the recorder added, header included, and says whether its type is known. */
MUST_CHECK struct error *perf_metadata_take_record(struct perf_metadata *metadata,
						   struct cursor record, bool *is_known);

/* Fills in the architecture if the file does not name it, as when perf was killed. */
void perf_metadata_guess_arch(struct perf_metadata *metadata);
