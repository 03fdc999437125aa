/*
 * The abstract state of a frame: what the registers and some words of memory hold after a run of
 * instructions, in terms of what they held at its start.
 */
#pragma once

#include "unwind/abi.h"
#include "unwind/analysis/instruction.h"

/* Two loads reach a register that is saved relative to a saved stack pointer. */
#define VALUE_MAX_LOADS 2
#define STATE_MAX_SLOTS 24

/* Origins below these are the registers at the start. */
enum {
	ORIGIN_ZERO = ARCH_REGISTER_COUNT,
	ORIGIN_FIRST_UNKNOWN, /* each result that is not understood gets a number of its own */
};

/* [[origin + at[0]] + at[1]] + offset, with @loads pairs of brackets, in memory as it began. */
struct value {
	uint32_t origin;
	uint32_t loads;
	int32_t at[VALUE_MAX_LOADS];
	int64_t offset;
};

/* A word of memory that has been written. */
struct slot {
	struct value address;
	struct value content;
};

/* The table that was read last, which a jump may be about to use. */
struct jump_table {
	uint64_t address; /* 0 if not known */
	uint32_t entry;	  /* the origin of the value that was read */
	uint32_t entry_size;
	uint32_t count; /* 0 if not known */
	uint8_t shift;	/* an entry counts units of 1 << @shift bytes */
	bool is_unsigned;
};

struct state {
	uint32_t next_unknown;
	uint32_t limit; /* of the latest EFFECT_LIMIT */
	struct jump_table table;
	uint32_t slot_count;
	struct value registers[ARCH_REGISTER_COUNT];
	struct slot slots[STATE_MAX_SLOTS]; /* the oldest first */
};

/* What register @number held at the start. */
static inline struct value value_of(unsigned number)
{
	return (struct value){ .origin = number };
}

static inline struct value value_plus(struct value value, int64_t offset)
{
	value.offset = (int64_t)((uint64_t)value.offset + (uint64_t)offset);
	return value;
}

/* The CFA, if the start is a function's entry. */
static inline struct value value_of_entry_cfa(const struct abi *abi)
{
	return value_plus(value_of(abi->stack_pointer), abi->pushed_by_call);
}

/* Whether two values are a known distance apart. */
static inline bool value_is_related(struct value a, struct value b)
{
	return a.origin == b.origin && a.loads == b.loads && a.at[0] == b.at[0] &&
	       a.at[1] == b.at[1];
}

/* @a - @b, which are related. */
static inline int64_t value_distance(struct value a, struct value b)
{
	return (int64_t)((uint64_t)a.offset - (uint64_t)b.offset);
}

static inline bool value_equals(struct value a, struct value b)
{
	return value_is_related(a, b) && a.offset == b.offset;
}

static inline bool value_is_constant(struct value value)
{
	return value.origin == ORIGIN_ZERO && !value.loads;
}

/* Whether a place can hold the number. */
static inline bool offset_fits(int64_t offset)
{
	return offset == (int32_t)offset;
}

/* Whether the value is a register's, plus a constant that a place can hold. */
static inline bool value_is_sum(struct value value)
{
	return value.origin < ORIGIN_ZERO && !value.loads && offset_fits(value.offset);
}

/* Gives the address that @value was loaded from, if it is just such a word. */
bool value_source(struct value value, struct value *address);

void state_init(struct state *state);
void state_run(struct state *state, const struct abi *abi, const struct instruction *instruction);

/* The word at @address. */
struct value state_load(struct state *state, struct value address);

/* Forgets the registers that a callee may change. */
void state_after_call(struct state *state, const struct abi *abi);
