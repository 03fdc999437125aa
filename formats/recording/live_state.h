/*
 * What a reader must know to start in the middle of a recording: the header, the triggers, and the
 * threads, mappings and code that exist now. All zeros is an empty state.
 */
#pragma once

#include "core/catalog.h"
#include "core/map.h"
#include "core/stage.h"

struct live_state {
	VECTOR(struct event) lasting; /* the header, the triggers and the code of modules */
	struct map processes;	      /* by pid */
	struct catalog copies;	      /* of the events' strings */
	struct arena module_code;
};

/* Returns false without memory. */
MUST_CHECK bool live_state_update(struct live_state *state, const struct event *event);

/* Moves the start of the recording, as the header gives it, to @time_ns. */
void live_state_start_at(struct live_state *state, uint64_t time_ns);

/* Gives @stage the events that rebuild the state. Those of processes are dated @time_ns. */
MUST_CHECK struct error *live_state_repeat(const struct live_state *state, uint64_t time_ns,
					   struct stage *stage);

/* Frees the names and paths that no thread or mapping has any more. */
void live_state_drop_unused_text(struct live_state *state);

/* Marks, in the catalog that they came from, the modules that it points to. */
void live_state_mark_modules(const struct live_state *state);
void live_state_deinit(struct live_state *state);
