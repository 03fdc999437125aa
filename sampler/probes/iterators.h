/*
 * While a tracepoint has several users, the kernel calls them from a function __traceiter_NAME.
 * That frame comes and goes with other people's tracing, and is left out of stacks.
 */
#pragma once

#include "sampler/probes/probe.h"

/* Tells the site of each tracepoint in @probes where that function is, if the kernel says. */
void iterators_locate(const probe_list *probes);
