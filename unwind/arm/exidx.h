/*
 * Makes rules from .ARM.exidx and .ARM.extab, as the Exception Handling ABI for the Arm
 * Architecture (EHABI) defines them.
 *
 * The index has the start of each function, and a few opcodes that undo its whole prologue. So an
 * entry is true at calls, and elsewhere table_check.h must have its say. A linker merges neighbours
 * whose opcodes are equal, so an entry does not tell where functions begin or end.
 */
#pragma once

#include "unwind/rule_cache.h"

/* A source of rules, as in sources.c. It finds none in the code of other architectures. */
MUST_CHECK struct error *arm_exidx_find(const struct location *at, struct rule *rule, bool *found);

/* Runs opcodes. Fails if they refuse to unwind, are not defined, or lead to no place. */
bool arm_exidx_compile(struct cursor opcodes, struct rule *rule);
