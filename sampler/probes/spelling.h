/* Reads the names of tracepoints and probes, as perf, bpftrace and bcc spell them. */
#pragma once

#include "sampler/triggers/trigger_plan.h"

trigger_parser probes_parse;
