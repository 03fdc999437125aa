/*
 * Checks a rule from one of ARM's tables against the code, as cfi_check.h does elsewhere.
 *
 * The index is true only at calls, and clang's CFI leaves out epilogues. So an interrupted
 * instruction gets its rule from the next return, or else from the table's rule at the next call
 * and what the code does on the way there.
 */
#pragma once

#include "unwind/rule_cache.h"

/* Clears @holds if the rule is not to be used. It may also replace @rule. */
MUST_CHECK struct error *arm_table_check(const struct location *at, struct rule *rule, bool *holds);
