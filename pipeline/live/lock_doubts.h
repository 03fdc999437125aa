/* Finds the futex of a wait whose source could not, by its kernel stack and its snapshot. */
#pragma once

#include "pipeline/live/kernel_code.h"

/*
 * For a @sample with a lock_doubt. Leaves it with its lock, or with none. Its source may not have
 * known that the sleep was uninterruptible either, so this can change its state.
 */
MUST_CHECK struct error *lock_doubts_settle(struct kernel_code *code, struct sample *sample);
