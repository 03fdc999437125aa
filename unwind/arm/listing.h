/* Reads ARM and Thumb instructions one by one, forwards and backwards. */
#pragma once

#include "unwind/analysis/code_reader.h"
#include "unwind/arm/operation.h"

/* Gives the instruction at @address, with the condition of any IT. Fails at the end of the code. */
bool arm_listing_read(struct code_reader *reader, uint64_t address,
		      struct arm_operation *operation);

/* These replace @operation with its neighbour, and fail if that is data. */
bool arm_listing_next(struct code_reader *reader, struct arm_operation *operation);
bool arm_listing_previous(struct code_reader *reader, struct arm_operation *operation);

/* Whether the instruction after @operation never runs straight after it. */
static inline bool arm_listing_ends_run(const struct arm_operation *operation)
{
	return operation->condition == ARM_ALWAYS && operation->instruction.flow != FLOW_NEXT &&
	       operation->instruction.flow != FLOW_BRANCH;
}
