/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What a walker is written with: dwprof_read(), and the loops of job.bpf.h. With these alone, the
 * same code also runs in user space, for a thread that stands still.
 */
#pragma once

#ifdef __bpf__
#include "extent.bpf.h"
#else
#include "user_space.h"
#endif

#include "stacks.h"
#include "walker.h"

#ifdef __bpf__
#ifdef DWPROF_RUNTIMES
#define walker_mask (~0U)
#else
const volatile __u32 walker_mask SEC(WALKER_MASK_SECTION);
#endif

/* Before Linux 6.8 a step is verified even if nothing calls it, unless it begins with this test. */
#define WALKER_IS_ON(number) (walker_mask >> (number)&1)
#else
#define WALKER_IS_ON(number) 1
#endif
