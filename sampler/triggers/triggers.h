/*
 * Turns the names of events, as perf spells them, into plans for triggers.
 *
 * Waits, counters and probes each have a file with a trigger_parser, which triggers.c lists.
 */
#pragma once

#include "sampler/triggers/trigger_plan.h"

/* Adds the plans for a list of names, such as "cycles:u,page-faults/period=10/". */
MUST_CHECK struct error *triggers_parse(const char *list, trigger_plans *plans);
