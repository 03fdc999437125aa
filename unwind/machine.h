/* The machine as one frame sees it: the registers that are known there, and the copied stack. */
#pragma once

#include "core/snapshot.h"
#include "unwind/abi.h"
#include "unwind/rule.h"

enum machine_result {
	MACHINE_OK,
	MACHINE_UNKNOWN, /* a register is not known, or the rule makes no sense */
	MACHINE_OUTSIDE, /* the snapshot does not have @fault_address */
	MACHINE_MISSING, /* the page of @fault_address could not be copied */
};

struct machine {
	const struct abi *abi;
	const struct snapshot *snapshot;
	uint64_t code_mask; /* what is left of a return address without its signature */
	uint64_t fault_address;
	bool has_released_goroutine; /* in some callee of the frame */
	uint64_t known;		     /* a bit for each of @registers */
	uint64_t registers[ARCH_REGISTER_COUNT];
};

/* The machine in the snapshot's innermost frame. */
void machine_init(struct machine *machine, const struct abi *abi, const struct snapshot *snapshot,
		  uint64_t code_mask);

static inline uint64_t machine_sp(const struct machine *machine)
{
	return machine->registers[machine->abi->stack_pointer];
}

enum machine_result machine_register(const struct machine *machine, uint64_t number,
				     uint64_t *value);
enum machine_result machine_load(struct machine *machine, uint64_t address, size_t size,
				 uint64_t *value);

/* Makes @caller the machine in the calling frame, by a rule that is no root. */
enum machine_result machine_step(struct machine *machine, const struct rule *rule,
				 struct machine *caller);
