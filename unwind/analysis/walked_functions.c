#include "unwind/analysis/walked_functions.h"

bool walked_functions_add(struct walked_functions *known, struct walked_function function)
{
	const size_t index = vector_rank(&known->sorted, function.start);

	if (!vector_push(&known->sorted, function))
		return false;
	memmove(&known->sorted.items[index + 1], &known->sorted.items[index],
		(known->sorted.count - 1 - index) * sizeof(function));
	known->sorted.items[index] = function;
	return true;
}

const struct rule *walked_functions_find(const struct walked_functions *known, uint64_t address)
{
	size_t rank = vector_rank(&known->sorted, address);
	const rule_ranges *ranges = rank ? &known->sorted.items[rank - 1].ranges : NULL;

	rank = ranges ? vector_rank(ranges, address) : 0;
	return rank && address < ranges->items[rank - 1].end ? ranges->items[rank - 1].rule : NULL;
}

void walked_functions_deinit(struct walked_functions *known)
{
	vector_for_each(function, &known->sorted)
		vector_deinit(&function->ranges);
	vector_deinit(&known->sorted);
}
