/*
 * Checks a rule from CFI against the code that it describes.
 *
 * Compilers make CFI exact at calls. Elsewhere it may lag behind the code, and hand-written CFI may
 * say nothing, or describe where a jump will go. A stale word on the stack could make any of these
 * seem right, so each rule is checked once, before its first use.
 */
#pragma once

#include "unwind/rule_cache.h"

/* Clears @holds if the rule is not to be used. It may also amend @cfi. */
MUST_CHECK struct error *cfi_check(const struct location *at, struct rule *cfi, bool *holds);
