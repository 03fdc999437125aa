/* Software, hardware, cache and raw events: NAME, NAME:MODIFIERS or NAME/TERMS/MODIFIERS. */
#pragma once

#include "sampler/triggers.h"

MUST_CHECK struct error *counters_parse(const char *name, trigger_plans *plans);
