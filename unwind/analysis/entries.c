#include "unwind/analysis/entries.h"

/* Decoding that starts inside an instruction falls into step within a few, so it starts early. */
#define RUN_UP 64

void entries_start(struct entries *entries, struct listing *listing, uint64_t last)
{
	entries->listing = listing;
	entries->lowest = last - MIN(last - listing->code->start, ENTRIES_REACH);
	entries->end = last + 1;
	entries->count = 0;
}

static void sweep(struct entries *entries)
{
	struct listing *listing = entries->listing;
	uint64_t start = entries->end - MIN(entries->end - entries->lowest, ENTRIES_STRETCH);
	uint64_t address = start - MIN(start - listing->code->start, RUN_UP);
	enum flow before = address == listing->code->start ? FLOW_TRAP : FLOW_NEXT;

	while (address < entries->end && listing->budget) {
		struct instruction instruction;

		if (!listing_decode(listing, address, &instruction))
			instruction = (struct instruction){ .size = 1, .flow = FLOW_TRAP };
		if (!instruction.is_padding) {
			if (address >= start && before != FLOW_NEXT && before != FLOW_BRANCH)
				entries->found[entries->count++] =
					(struct entry){ address, before == FLOW_CALL };
			before = instruction.flow;
		} else if (instruction.flow == FLOW_TRAP) {
			before = FLOW_TRAP;
		}
		address += instruction.size;
	}
	entries->end = start;
}

bool entries_next(struct entries *entries, struct entry *entry)
{
	while (!entries->count) {
		if (entries->end <= entries->lowest || !entries->listing->budget)
			return false;
		sweep(entries);
	}
	*entry = entries->found[--entries->count];
	return true;
}
