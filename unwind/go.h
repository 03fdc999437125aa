/*
 * Rules for Go's code on x86-64, from the table that its runtime keeps for tracebacks.
 *
 * They come before CFI, which a stripped program lacks, and which knows neither where the frame
 * pointer is saved nor where the runtime switches stacks.
 */
#pragma once

#include "unwind/machine.h"

/* Sets @found, and if it is true, @rule. */
MUST_CHECK struct error *go_compile(struct image *image, const struct abi *abi, uint64_t address,
				    bool is_return, struct rule *rule, bool *found);

/* The value of PLACE_GO_SWITCH or PLACE_GO_CGO_CALL. */
enum machine_result go_stack_pointer(struct machine *machine, uint8_t base, uint64_t *value);
