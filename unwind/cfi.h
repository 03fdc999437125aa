/* Compiles DWARF call frame information (CFI) to rules, one address at a time. */
#pragma once

#include "unwind/rule_cache.h"

/* These are sources of rules, as in sources.c. The first also serves generated code. */
MUST_CHECK struct error *cfi_find_in_eh_frame(const struct location *at, struct rule *rule,
					      bool *found);
MUST_CHECK struct error *cfi_find_in_debug_frame(const struct location *at, struct rule *rule,
						 bool *found);

/* Tries one and then the other. It sets @found either way. */
MUST_CHECK struct error *cfi_find(const struct location *at, struct rule *rule, bool *found);

/*
 * Whether the next row of .eh_frame has a frame. No function begins with one, so both rows are then
 * of the same function, and its CFI is not empty.
 */
MUST_CHECK struct error *cfi_leads_to_frame(const struct location *at, bool *leads);
