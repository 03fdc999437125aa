/* Chooses what makes the samples, and describes it to the kernel. */
#pragma once

#include <linux/perf_event.h>

#include "core/event.h"
#include "sampler/options.h"

/* Cycles if every one of @cpus can count them, and else the CPU's clock. */
struct trigger triggers_default(const struct sampler_options *options, const id_list *cpus);

struct perf_event_attr triggers_attr(const struct trigger *trigger);
