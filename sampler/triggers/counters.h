/* Software, hardware, cache and raw events: NAME, NAME:MODIFIERS or NAME/TERMS/MODIFIERS. */
#pragma once

#include "sampler/triggers/suggestions.h"
#include "sampler/triggers/trigger_plan.h"

MUST_CHECK struct error *counters_parse(const char *name, trigger_plans *plans);

/* Reads what follows an event's name: ":MODIFIERS", "/TERMS/MODIFIERS" or nothing. */
MUST_CHECK struct error *counters_parse_suffix(const char *suffix, struct trigger_plan *plan);

void counters_offer_names(struct suggestions *similar);

/* Gets an event's name, its other name or NULL, and its perf type. */
typedef struct error *counter_visitor(void *context, const char *name, const char *alias,
				      uint32_t type);

/* Visits every event that has a name, whether or not this machine can count it. */
MUST_CHECK struct error *counters_list(counter_visitor *visit, void *context);
