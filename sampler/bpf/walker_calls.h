/*
 * Cuts the walkers that are off out of a BPF object, before libbpf opens it.
 *
 * libbpf loads every function that a program calls. The verifier skips code that a constant makes
 * dead, but its other passes do not, and they take nearly half of its time.
 */
#pragma once

#include <stdint.h>

/*
 * Changes each call of a walker that is not in the mask @walkers, and so never runs, into one of a
 * function that is there anyway. @object is a copy of one that dwprof embeds, so it is trusted.
 */
void walker_calls_cut(void *object, uint32_t walkers);
