/* The triggers of waits and of their wakers. */
#pragma once

#include "sampler/triggers/trigger_plan.h"

trigger_parser waits_parse;

/* Adds the trigger that records who ends each wait. */
MUST_CHECK struct error *waits_plan_wakers(trigger_plans *plans);
