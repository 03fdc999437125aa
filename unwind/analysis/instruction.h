/*
 * An instruction, reduced to what code analysis needs: where control goes, and how it moves
 * addresses between registers and memory. An architecture's decoder makes these, and nothing else
 * in this folder knows one architecture from another.
 */
#pragma once

#include "unwind/code.h"
#include "unwind/rule.h"

#define INSTRUCTION_MAX_SIZE 16
#define INSTRUCTION_MAX_EFFECTS 4

/* In an effect: a base or index that is zero, or a stored value that is of no interest. */
#define NO_REGISTER UINT8_MAX

enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* to the target, or to the next instruction */
	FLOW_JUMP,
	FLOW_CALL, /* its effects leave out the return address, which the callee takes away again */
	FLOW_RETURN,
	FLOW_TRAP,
};

enum effect_kind {
	EFFECT_SUM,	  /* reg = base + index + offset */
	EFFECT_LOAD,	  /* reg = the word at base + offset */
	EFFECT_STORE,	  /* the word at base + offset = reg */
	EFFECT_LOAD_MANY, /* each of @registers from base + offset on, the lowest first */
	EFFECT_STORE_MANY,
	EFFECT_LOOKUP, /* reg = an entry of @size bytes from a table at offset + base, or + index */
	EFFECT_SCALE,  /* reg = base + (index << @shift), if index is the entry of a table */
	EFFECT_LIMIT,  /* the next table, if one follows, has @offset entries */
};

struct effect {
	uint8_t kind;
	uint8_t reg;
	uint8_t base;
	uint8_t index;
	union {
		struct {
			uint8_t size; /* if 0, each entry is its own index */
			uint8_t shift;
		};
		uint16_t registers; /* a bit for each */
	};
	bool is_link;	  /* what is stored is the link register */
	bool is_unsigned; /* of the entry that is scaled, if it is narrower than 32 bits */
	int64_t offset;
};

struct instruction {
	uint8_t size;
	uint8_t flow;
	bool is_conditional;	 /* it leaves the path, or else does nothing at all */
	bool may_begin_function; /* though the code before seems to run into it */
	bool is_padding;	 /* it is of a kind that fills the gaps between functions */
	bool aligns_stack;	 /* as calls need it, which it may be already */
	bool stays_in_function;	 /* it is an indirect jump, and no tail call */
	bool enters_handler;  /* it leaves for the frame of an exception's handler, or of setjmp */
	bool is_retpoline;    /* it or a veneer: an indirect jump, and mostly a tail call */
	bool is_inlined_call; /* it is a call, but its effects are all that the callee does */
	uint8_t effect_count;
	uint16_t popped_arguments; /* the bytes that a return takes off, which its effects omit */
	/* Where control goes. If this is 0, the effects put that in the program counter. */
	uint64_t target;
	uint64_t target_slot; /* the fixed address that an indirect target is read from, or 0 */
	uint64_t clobbered;   /* a bit for each register that changes in some other way */
	struct effect effects[INSTRUCTION_MAX_EFFECTS]; /* they happen in this order */
};

struct code_reader;

struct instruction_set {
	/* Fails if there is no instruction at @address. */
	bool (*decode)(struct code_reader *reader, uint64_t address,
		       struct instruction *instruction);

	/* Makes the rule for code that is not entered by a call, such as a signal trampoline. */
	bool (*recognise)(struct code_reader *reader, uint64_t address, bool is_return,
			  struct rule *rule);

	/*
	 * The first index from @from on at which @bytes look like a jump of the longest reach, or
	 * SIZE_MAX; and how far from there it goes. NULL if compilers keep a function in one piece.
	 */
	size_t (*find_long_jump)(const uint8_t *bytes, size_t from, size_t size, int64_t *distance);

	/* Optional. How many bytes of arguments are gone when a call has returned to @address. */
	unsigned (*popped_by_callee)(struct code_reader *reader, uint64_t address);

	/* The registers that calls do not preserve, but in which a prologue may keep the CFA. */
	uint64_t scratch_bases;

	/*
	 * Where one epilogue both returns and enters handlers, this is 0 for a return; or
	 * NO_REGISTER.
	 */
	uint8_t handler_register;

	/* A function that never returns may change callee-saved registers, and not save them. */
	bool saves_only_link_without_return;

	/* The instruction that ends an ordinary function. */
	const struct instruction *plain_return;

	/* The sizes that a call with a fixed target or slot can have, and then 0. */
	uint8_t call_sizes[4];
};

static inline void instruction_add(struct instruction *instruction, struct effect effect)
{
	instruction->effects[instruction->effect_count++] = effect;
}

/* A bit for each register that its effects write. */
static inline uint64_t instruction_results(const struct instruction *instruction)
{
	uint64_t results = 0;

	for (unsigned i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect->kind == EFFECT_LOAD_MANY)
			results |= effect->registers;
		else if (effect->kind != EFFECT_STORE && effect->reg != NO_REGISTER)
			results |= BIT(effect->reg);
	}
	return results;
}
