/*
 * What one ARM or Thumb instruction does if its condition holds, with no regard to those around
 * it. a32.c and t32.c take the encodings apart, and operation.c has what they share.
 *
 * Only the forms that move addresses are translated. Of the others it is enough to know which
 * register they overwrite.
 */
#pragma once

#include "unwind/analysis/instruction.h"
#include "unwind/arm/encoding.h"

struct arm_operation {
	uint64_t address;
	uint32_t bits;	   /* a wide Thumb instruction has its first halfword in the upper half */
	uint8_t condition; /* its own, which leaves out that of an IT before it */
	bool is_system_call;
	/* A constant that it loads from among the instructions. */
	uint8_t literal_size;	  /* or 0 */
	uint8_t literal_register; /* NO_REGISTER unless it is one word, for a general register */
	uint64_t literal;
	struct instruction instruction;
};

/* @memory has the four bytes at @address, of which a short instruction uses two. */
void arm_operation_decode(uint64_t address, uint32_t memory, struct arm_operation *operation);

/* Whether the instruction writes register @number. */
bool arm_operation_writes(const struct arm_operation *operation, uint8_t number);

/* The rest is for a32.c and t32.c. */
void a32_translate(struct arm_operation *to);
void t32_translate(struct arm_operation *to);

/* What the instruction reads from the program counter; and the same as the base of a literal. */
static inline uint64_t arm_pc(const struct arm_operation *to)
{
	return arm_untagged(to->address) + (arm_is_thumb(to->address) ? 4 : 8);
}

static inline uint64_t arm_aligned_pc(const struct arm_operation *to)
{
	return arm_pc(to) & ~UINT64_C(3);
}

void arm_clobber(struct arm_operation *to, uint8_t reg);

/* The same for a field in which 15 stands for no register. */
void arm_clobber_unless_pc(struct arm_operation *to, uint8_t reg);

/* @base may be NO_REGISTER. */
void arm_add_constant(struct arm_operation *to, uint8_t reg, uint8_t base, int64_t constant);
void arm_move(struct arm_operation *to, uint8_t reg, uint8_t source);
void arm_add_registers(struct arm_operation *to, uint8_t reg, uint8_t base, uint8_t index);
void arm_compare(struct arm_operation *to, uint32_t constant);

/* Loads the word at @base plus four times some register. */
void arm_look_up(struct arm_operation *to, uint8_t reg, uint8_t base);

/* Gives just the address of that word. */
void arm_index(struct arm_operation *to, uint8_t reg, uint8_t base);

/* Jumps to @origin plus an entry of the table at @table, shifted: see EFFECT_LOOKUP. */
void arm_jump_by_table(struct arm_operation *to, uint64_t table, uint8_t entry_size, uint8_t shift,
		       uint64_t origin);
void arm_branch(struct arm_operation *to, enum flow flow, uint64_t target);

/* BX and BLX. */
void arm_branch_to_register(struct arm_operation *to, uint8_t reg, bool is_call);

/* A load or a store of one or two registers, at a constant distance from its base. */
struct arm_access {
	uint8_t reg;
	uint8_t second; /* if @size is two words */
	uint8_t base;
	uint8_t size;
	bool is_load;
	bool moves_base;
	bool is_post_indexed;
	int32_t offset;
};

void arm_access(struct arm_operation *to, struct arm_access access);

/* These have one layout in both sets: LDM and STM, and floating point and other coprocessors. */
void arm_access_many(struct arm_operation *to, uint32_t bits);
void arm_use_coprocessor(struct arm_operation *to, uint32_t bits);
void arm_access_vectors(struct arm_operation *to, uint32_t bits);
