/* The triggers of waits and of their wakers. */
#pragma once

#include "sampler/options.h"

trigger_parser waits_parse;

/* Whether @plans has a trigger of waits. */
bool waits_are_planned(const trigger_plans *plans);

/* Adds the trigger that records who ends each wait. */
MUST_CHECK struct error *waits_plan_wakers(trigger_plans *plans);
