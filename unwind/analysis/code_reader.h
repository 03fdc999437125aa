/*
 * Reads the code for one analysis, through a small cache. It decodes only so many instructions:
 * every loop of the analysis decodes, so this budget bounds them all.
 */
#pragma once

#include "unwind/rule_cache.h"

#define CODE_READER_BUDGET 32768
#define CODE_READER_BLOCK_SIZE 1024
#define CODE_READER_BLOCKS 16

struct code_reader_block {
	uint64_t address;
	size_t size;
	uint8_t bytes[CODE_READER_BLOCK_SIZE];
};

struct code_reader {
	const struct abi *abi;
	const struct code *code;
	const struct unwind_extensions *extensions;
	struct code_facts *facts;
	uint64_t mode;	 /* the mode bit of the location that is being analysed: see struct abi */
	unsigned depth;	 /* how many callees are being examined, one within the other */
	unsigned budget; /* how many more instructions may be decoded */
	bool lacks_memory;
	struct code_reader_block blocks[CODE_READER_BLOCKS];
};

/* If this build has no decoder for the architecture, the budget is 0. */
void code_reader_init(struct code_reader *reader, const struct location *at);

/* Copies bytes up to the end of the code, and returns how many. */
size_t code_reader_read(struct code_reader *reader, uint64_t address, void *to, size_t size);

/* Fails if there is no instruction at @address, or the budget is spent. */
bool code_reader_decode(struct code_reader *reader, uint64_t address,
			struct instruction *instruction);

/* Gives the call that ends at @address, if it is one with a fixed target or slot. */
bool code_reader_call_before(struct code_reader *reader, uint64_t address,
			     struct instruction *call);
bool code_reader_follows_inlined_call(struct code_reader *reader, uint64_t address);

/* Returns @has_succeeded. After a failed allocation the budget is 0, so the analysis soon ends. */
static inline bool code_reader_allocated(struct code_reader *reader, bool has_succeeded)
{
	if (unlikely(!has_succeeded)) {
		reader->lacks_memory = true;
		reader->budget = 0;
	}
	return has_succeeded;
}

static inline void code_reader_refill(struct code_reader *reader, unsigned budget)
{
	reader->budget = reader->lacks_memory ? 0 : budget;
}

static inline struct error *code_reader_error(const struct code_reader *reader)
{
	TRY_ALLOC(!reader->lacks_memory);
	return NULL;
}

static inline bool code_reader_holds(const struct code_reader *reader, uint64_t address)
{
	return address >= reader->code->start && address < reader->code->end;
}
