/*
 * The sources of rules are a list, in sources.c, with the most trusted first. Each belongs to a
 * method, which is what a recording says of a frame: CFI, analysis or the frame pointer.
 */
#pragma once

#include "unwind/rule_cache.h"

/* Gives the rule that @method has for @at, or NULL. It lives as long as the cache. */
MUST_CHECK struct error *sources_find(const struct location *at, enum frame_method method,
				      const struct rule **rule);

/*
 * Gives the best rule of the methods that come after @tried, or of all for FOUND_IN_REGISTERS. It
 * is NULL if @at has no cache, or no method is left.
 */
MUST_CHECK struct error *sources_find_next(const struct location *at, enum frame_method tried,
					   const struct rule **rule);

/* The rule that follows the frame pointer, where it leads to such a @record. */
void sources_make_record_rule(const struct abi *abi, struct frame_record record, struct rule *rule);
