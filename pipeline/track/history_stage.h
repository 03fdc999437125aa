/* The stage that keeps each space which the track stage is about to change or drop. */
#pragma once

#include "core/stage.h"
#include "pipeline/track/history.h"
#include "pipeline/track/process_table.h"

/* The @space_since_ns of a process whose last space has gone into the history. */
#define HISTORY_HAS_EXITED UINT64_MAX

/* It must come just before the track stage that has @processes. */
struct stage *history_stage_new(struct history *history, struct process_table *processes,
				uint64_t keep_ns);
