/*
 * Decodes the instructions of 32-bit x86 that do not mean what they say. Most come of its having no
 * addressing relative to the program counter: code fetches that with a call, and reaches the GOT,
 * its imports and its jump tables from there.
 */
#pragma once

#include "unwind/analysis/code_reader.h"

/* Fails, and leaves @instruction all zeros, if the @bytes at @address are an ordinary one. */
bool x86_decode_idiom(struct code_reader *reader, uint64_t address,
		      const uint8_t bytes[INSTRUCTION_MAX_SIZE], struct instruction *instruction);
