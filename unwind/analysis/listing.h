/*
 * A listing is the code as one analysis sees it: bytes through a small cache, and instructions from
 * a budget. Every loop of the analysis decodes, so the budget bounds them all.
 */
#pragma once

#include "unwind/abi.h"
#include "unwind/analysis/instruction.h"

#define LISTING_BUDGET 32768
#define LISTING_BLOCK_SIZE 1024
#define LISTING_BLOCKS 16

struct callees;

/* Where in the code a frame is. */
struct position {
	uint64_t address;
	bool is_return; /* the frame is in the call that ends at @address */
};

struct listing_block {
	uint64_t address;
	size_t size;
	uint8_t bytes[LISTING_BLOCK_SIZE];
};

/* Neighbouring addresses are analysed along the same paths. All zeros is an empty one. */
struct listing_memo {
	uint64_t decoded; /* how many instructions have been */
	struct listing_memo_entry *entries;
};

struct listing {
	const struct abi *abi;
	const struct code *code;
	struct callees *callees;
	unsigned budget; /* how many more instructions may be decoded */
	bool lacks_memory;
	struct listing_block blocks[LISTING_BLOCKS];
};

void listing_init(struct listing *listing, const struct abi *abi, const struct code *code,
		  struct callees *callees);

/* Copies bytes up to the end of the code, and returns how many. */
size_t listing_read(struct listing *listing, uint64_t address, void *to, size_t size);

/* Fails if there is no instruction at @address, or the budget is spent. */
bool listing_decode(struct listing *listing, uint64_t address, struct instruction *instruction);

/* Gives the call that ends at @address, if it is one with a fixed target or slot. */
bool listing_call_before(struct listing *listing, uint64_t address, struct instruction *call);

/* Passes on whether an allocation succeeded. If not, the analysis winds down and then fails. */
static inline bool listing_allocated(struct listing *listing, bool has_succeeded)
{
	if (unlikely(!has_succeeded)) {
		listing->lacks_memory = true;
		listing->budget = 0;
	}
	return has_succeeded;
}

static inline bool listing_holds(const struct listing *listing, uint64_t address)
{
	return address >= listing->code->start && address < listing->code->end;
}
