/* The bytes around an address, in which the patterns of x86 code are looked for. */
#pragma once

#include "unwind/analysis/code_reader.h"

/* How far the patterns reach on either side of an address. */
#define REACH 96

/* The address is at REACH. Bytes that are not code are zeros. */
struct surroundings {
	uint8_t bytes[2 * REACH];
};

struct surroundings surroundings_read(struct code_reader *reader, uint64_t address);

/* The index of the first occurrence that starts from @first to @last, or -1. */
int surroundings_find(const struct surroundings *around, int first, int last, const char *bytes,
		      int size);

#define FIND(around, first, last, text) \
	surroundings_find(around, first, last, text, sizeof(text) - 1)
