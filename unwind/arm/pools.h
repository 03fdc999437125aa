/*
 * Finds the data among ARM and Thumb instructions: pools of constants, and the tables of TBB and
 * TBH. A pool often follows a call that never returns, and must not be taken for what runs next.
 * Mapping symbols would tell, but stripping removes them. So data is known by the code that reads
 * it, which comes at most 4 KiB before.
 */
#pragma once

#include "unwind/analysis/code_reader.h"

/* Whether there is data at @address, if the code around it is in that address's set. */
bool arm_pools_hold(struct code_reader *reader, uint64_t address);
