/* The tracing data of a perf.data: copies of the tracefs files that describe its tracepoints. */
#pragma once

#include "formats/perf_data/attrs.h"

/* Gives each tracepoint among @attrs its format, and its name if it has none. */
MUST_CHECK struct error *perf_tracing_parse(struct cursor data, struct perf_attrs *attrs,
					    struct catalog *catalog);
