/* Keeps each process's struct jit: what it has said of its generated code so far. */
#pragma once

#include "pipeline/options.h"
#include "pipeline/track/process_table.h"

/* For an EVENT_MAPPING, EVENT_FORK or EVENT_SAMPLE of @process, which the table has taken. */
MUST_CHECK struct error *jit_track(const struct process_table *processes,
				   const struct pipeline_options *options, struct process *process,
				   struct event *event);

/* For any event that has @jit_news, before the table takes it. */
MUST_CHECK struct error *jit_track_news(const struct process_table *processes,
					const struct pipeline_options *options,
					struct event *event);
