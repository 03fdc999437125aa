/* The rules of the functions that have been walked as a whole: see large_functions.h. */
#pragma once

#include "core/vector.h"
#include "unwind/rule.h"

/* Instructions that have one rule. */
struct rule_range {
	uint64_t start;
	uint64_t end;
	const struct rule *rule; /* the rule cache owns it */
};

typedef VECTOR(struct rule_range) rule_ranges;

struct walked_function {
	uint64_t start;
	uint64_t end;
	rule_ranges ranges; /* sorted; empty if the code proved to be no function */
};

/* All zeros is none. */
struct walked_functions {
	VECTOR(struct walked_function) sorted;
};

/* Takes over the ranges of @function, unless memory runs out. */
bool walked_functions_add(struct walked_functions *known, struct walked_function function);

/* NULL unless a walk has reached the instruction at @address. */
const struct rule *walked_functions_find(const struct walked_functions *known, uint64_t address);

void walked_functions_deinit(struct walked_functions *known);
