/* The two triggers of `record --heap`. */
#pragma once

#include "sampler/triggers/trigger_plan.h"

MUST_CHECK struct error *heap_plan(trigger_plans *plans);
