#include "unwind/analysis/entries.h"

#include "unwind/analysis/state.h"

/* Decoding from inside an instruction soon finds the true boundaries, so it starts this early. */
#define RUN_UP 64

/* A generated function that comes straight after data begins at a multiple of this. */
#define FUNCTION_ALIGNMENT 16

void entries_start(struct entries *entries, struct code_reader *reader, uint64_t last)
{
	entries->reader = reader;
	entries->lowest = last - MIN(last - reader->code->start, ENTRIES_REACH);
	entries->end = last + 1;
	entries->count = 0;
}

/* Whether the frame pointer has been saved, and is next to the return address. */
static bool has_record(const struct state *state, const struct abi *abi)
{
	struct value address = value_plus(value_of(abi->stack_pointer), -abi->word_size);
	bool has_link = abi->pushed_by_call;

	for (uint32_t i = 0; !has_link && i < state->slot_count; i++) {
		has_link = value_equals(state->slots[i].content, value_of(abi->link_register));
		address = value_plus(state->slots[i].address, -abi->word_size);
	}
	for (uint32_t i = 0; has_link && i < state->slot_count; i++) {
		if (value_equals(state->slots[i].address, address))
			return value_equals(state->slots[i].content, value_of(abi->frame_pointer));
	}
	return false;
}

static bool works_on_stack(const struct instruction *instruction, const struct abi *abi)
{
	return instruction->flow == FLOW_NEXT && instruction->effect_count &&
	       instruction->effects[0].base == abi->stack_pointer;
}

/* One byte can pass for a push, so on x86-64 it takes two instructions that work on the stack. */
static bool is_prologue(struct code_reader *reader, uint64_t address,
			const struct instruction *first)
{
	const struct abi *abi = reader->abi;
	struct instruction second;
	struct state state;

	if (reader->code->image || !works_on_stack(first, abi) ||
	    !code_reader_decode(reader, address + first->size, &second) ||
	    (abi->pushed_by_call && !works_on_stack(&second, abi)))
		return false;
	state_init(&state);
	state_run(&state, abi, first);
	if (value_equals(state.registers[abi->stack_pointer], value_of(abi->stack_pointer)))
		return false;
	state_run(&state, abi, &second);
	return has_record(&state, abi);
}

/* What was decoded at @address may be data, which has run into the start of a function. */
static uint64_t find_next(struct code_reader *reader, uint64_t address, unsigned size)
{
	uint64_t aligned = (address / FUNCTION_ALIGNMENT + 1) * FUNCTION_ALIGNMENT;
	struct instruction first;

	if (!reader->code->image && !reader->abi->mode_bit && aligned < address + size &&
	    code_reader_decode(reader, aligned, &first) && is_prologue(reader, aligned, &first))
		return aligned;
	return address + size;
}

static void sweep(struct entries *entries)
{
	struct code_reader *reader = entries->reader;
	uint64_t start = entries->end - MIN(entries->end - entries->lowest, ENTRIES_STRETCH);
	uint64_t address = start - MIN(start - reader->code->start, RUN_UP);
	enum flow before = address == reader->code->start ? FLOW_TRAP : FLOW_NEXT;

	/* A word's boundary is one of instructions in either set, or is soon followed by one. */
	if (reader->abi->mode_bit)
		address += reader->mode - address % reader->abi->word_size;
	while (address < entries->end && reader->budget) {
		struct instruction instruction;

		if (!code_reader_decode(reader, address, &instruction))
			instruction =
				(struct instruction){ .size = 1 + reader->mode, .flow = FLOW_TRAP };
		if (!instruction.is_padding) {
			bool has_prologue = is_prologue(reader, address, &instruction);

			if (address >= start && (has_prologue || instruction.may_begin_function ||
						 (before != FLOW_NEXT && before != FLOW_BRANCH)))
				entries->found[entries->count++] =
					(struct entry){ address, before == FLOW_CALL,
							has_prologue };
			before = instruction.is_conditional ? FLOW_BRANCH : instruction.flow;
		} else if (instruction.flow == FLOW_TRAP) {
			before = FLOW_TRAP;
		}
		address = find_next(reader, address, instruction.size);
	}
	entries->end = start;
}

bool entries_next(struct entries *entries, struct entry *entry)
{
	while (!entries->count) {
		if (entries->end <= entries->lowest || !entries->reader->budget)
			return false;
		sweep(entries);
	}
	*entry = entries->found[--entries->count];
	return true;
}
