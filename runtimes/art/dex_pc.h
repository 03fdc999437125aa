/*
 * ART's interpreters say in their CFI which register holds the dex pc, the address of the current
 * bytecode. The rule of some scratch register is an expression that pushes the constant "DEX1",
 * drops it, and then computes the dex pc. See cfi_asm_support.h in ART.
 */
#pragma once

#include "unwind/hook.h"

struct dex_pc {
	uint64_t address; /* 0 if a callee has not said where it saved the register */
	bool is_exact;	  /* if not, it is the start of the method */
};

/* Returns false unless @frame is an interpreter's, and runs a method. */
bool dex_pc_find(const struct hook_frame *frame, struct dex_pc *pc);

/* Whether @rule has that mark. */
bool dex_pc_is_given(const struct rule *rule);
