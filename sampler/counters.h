/* Software, hardware, cache and raw events: NAME, NAME:MODIFIERS or NAME/TERMS/MODIFIERS. */
#pragma once

#include "sampler/near_names.h"
#include "sampler/triggers.h"

MUST_CHECK struct error *counters_parse(const char *name, trigger_plans *plans);

/* Reads what follows an event's name: ":MODIFIERS", "/TERMS/MODIFIERS" or nothing. */
MUST_CHECK struct error *counters_parse_suffix(const char *suffix, struct trigger_plan *plan);

void counters_offer_names(struct near_names *near);
