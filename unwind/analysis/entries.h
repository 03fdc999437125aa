/*
 * Proposes the addresses before some point at which its function may begin, the nearest first.
 *
 * A function begins where the instruction before does not fall through. So do many blocks inside
 * functions, and the caller must tell them apart. Symbols play no part, so a stripped file unwinds
 * like any other. Generated code has data between its functions, so those are also known by their
 * prologues.
 */
#pragma once

#include "unwind/analysis/code_reader.h"

/* How far back the search goes. */
#define ENTRIES_REACH (32 * KIB)
#define ENTRIES_STRETCH 512

struct entry {
	uint64_t address;
	bool follows_call; /* if that call returns, this is no beginning */
	bool has_prologue; /* it is generated code, whose first instructions make a frame */
};

struct entries {
	struct code_reader *reader;
	uint64_t lowest; /* nothing below is searched */
	uint64_t end;	 /* nothing from here on is left to search */
	unsigned count;
	struct entry found[ENTRIES_STRETCH]; /* in the latest stretch, in order */
};

/* @last is the highest address to propose. */
void entries_start(struct entries *entries, struct code_reader *reader, uint64_t last);
bool entries_next(struct entries *entries, struct entry *entry);
