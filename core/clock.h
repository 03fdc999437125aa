/* The time. Events are stamped with CLOCK_MONOTONIC, which is the clock that BPF has. */
#pragma once

#include <time.h>

#include "core/base.h"

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}
