#include "unwind/analysis/state.h"

#include <string.h>

/* A constant below this is an index rather than the address of a table. */
#define LOWEST_TABLE 4096
#define LONGEST_TABLE 4096

bool value_source(struct value value, struct value *address)
{
	if (!value.loads || value.offset)
		return false;
	value.offset = value.at[--value.loads];
	value.at[value.loads] = 0;
	*address = value;
	return true;
}

void state_init(struct state *state)
{
	memset(state, 0, offsetof(struct state, slots));
	state->next_unknown = ORIGIN_FIRST_UNKNOWN;
	for (unsigned i = 0; i < ARCH_REGISTER_COUNT; i++)
		state->registers[i] = value_of(i);
}

static struct value unknown(struct state *state)
{
	return (struct value){ .origin = state->next_unknown++ };
}

static void clobber(struct state *state, uint64_t registers)
{
	for (; registers; registers &= registers - 1)
		state->registers[__builtin_ctzll(registers)] = unknown(state);
}

static struct value operand(const struct state *state, unsigned number)
{
	return number == NO_REGISTER ? value_of(ORIGIN_ZERO) : state->registers[number];
}

static struct value add(struct state *state, struct value a, struct value b)
{
	if (value_is_constant(b))
		return value_plus(a, b.offset);
	if (value_is_constant(a))
		return value_plus(b, a.offset);
	/* A table's entry plus an unknown base is still an entry, but its targets are not known. */
	if (state->table.entry &&
	    (a.origin == state->table.entry || b.origin == state->table.entry)) {
		state->table.address = 0;
		return value_of(state->table.entry);
	}
	return unknown(state);
}

static struct slot *find_slot(struct state *state, struct value address)
{
	for (uint32_t i = 0; i < state->slot_count; i++) {
		if (value_equals(state->slots[i].address, address))
			return &state->slots[i];
	}
	return NULL;
}

struct value state_load(struct state *state, struct value address)
{
	const struct slot *slot = find_slot(state, address);

	if (slot)
		return slot->content;
	if (address.origin >= ORIGIN_ZERO || address.loads == VALUE_MAX_LOADS ||
	    !offset_fits(address.offset))
		return unknown(state);
	address.at[address.loads++] = (int32_t)address.offset;
	address.offset = 0;
	return address;
}

/*
 * Slots are few, so only values that a rule or a jump could need get one, and the earliest stores
 * win. Stores by unrelated addresses are taken not to overlap: no sound program overwrites its
 * saved registers. An unknown link register gets a slot too, so that it is still unknown when
 * reloaded.
 */
static void store(struct state *state, struct value address, struct value content, bool is_link)
{
	bool is_wanted = content.origin < ORIGIN_ZERO || content.origin == state->table.entry;
	struct slot *slot = find_slot(state, address);

	if (slot)
		slot->content = content;
	else if ((is_wanted || is_link) && state->slot_count < STATE_MAX_SLOTS)
		state->slots[state->slot_count++] = (struct slot){ address, content };
}

/* Forgets the words that the stack pointer has risen past. */
static void release(struct state *state, struct value from, struct value to)
{
	uint32_t kept = 0;

	if (value_is_related(from, to) && to.offset <= from.offset)
		return;
	for (uint32_t i = 0; i < state->slot_count; i++) {
		struct value address = state->slots[i].address;

		if (!value_is_related(address, to) || address.offset >= to.offset)
			state->slots[kept++] = state->slots[i];
	}
	state->slot_count = kept;
}

static struct value look_up(struct state *state, const struct effect *effect)
{
	const uint8_t candidates[] = { effect->base, effect->index };
	struct value entry = unknown(state);

	state->table = (struct jump_table){ .entry = entry.origin,
					    .entry_size = effect->size,
					    .count = state->limit };
	state->limit = 0;
	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
		struct value table = value_plus(operand(state, candidates[i]), effect->offset);

		if (value_is_constant(table) &&
		    (table.offset >= LOWEST_TABLE || effect->index == NO_REGISTER)) {
			state->table.address = table.offset;
			break;
		}
	}
	return entry;
}

static struct value scale(struct state *state, const struct effect *effect)
{
	struct value entry = operand(state, effect->index);

	if (!state->table.entry || !value_equals(entry, value_of(state->table.entry)))
		return unknown(state);
	state->table.shift = effect->shift;
	state->table.is_unsigned = effect->is_unsigned && state->table.entry_size < 4;
	return add(state, operand(state, effect->base), entry);
}

/* After a lookup of no size, which is the address of an entry, a load gives the entry itself. */
static struct value load_word(struct state *state, const struct abi *abi, struct value address)
{
	struct jump_table *table = &state->table;

	if (!table->entry || table->entry_size || address.origin != table->entry)
		return state_load(state, address);
	table->address += table->address ? address.offset : 0;
	table->entry_size = abi->word_size;
	table->entry = unknown(state).origin;
	return value_of(table->entry);
}

static void move_many(struct state *state, const struct abi *abi, const struct effect *effect,
		      struct value address)
{
	for (unsigned left = effect->registers; left; left &= left - 1) {
		unsigned number = __builtin_ctz(left);

		if (effect->kind == EFFECT_LOAD_MANY)
			state->registers[number] = state_load(state, address);
		else
			store(state, address, state->registers[number],
			      number == abi->link_register);
		address = value_plus(address, abi->word_size);
	}
}

static void apply(struct state *state, const struct abi *abi, const struct effect *effect)
{
	struct value address = value_plus(operand(state, effect->base), effect->offset);

	switch (effect->kind) {
	case EFFECT_SUM:
		state->registers[effect->reg] = add(state, address, operand(state, effect->index));
		break;
	case EFFECT_LOAD:
		state->registers[effect->reg] = load_word(state, abi, address);
		break;
	case EFFECT_STORE:
		store(state, address,
		      effect->reg == NO_REGISTER ? unknown(state) : state->registers[effect->reg],
		      effect->is_link);
		break;
	case EFFECT_LOAD_MANY:
	case EFFECT_STORE_MANY:
		move_many(state, abi, effect, address);
		break;
	case EFFECT_LOOKUP:
		state->registers[effect->reg] = look_up(state, effect);
		break;
	case EFFECT_SCALE:
		state->registers[effect->reg] = scale(state, effect);
		break;
	case EFFECT_LIMIT:
		state->limit = (uint64_t)effect->offset <= LONGEST_TABLE ? effect->offset : 0;
		break;
	}
}

/*
 * One path's constants are not every path's, so a stack pointer that moves by a register is
 * unknown, even if that register seems constant.
 */
void state_run(struct state *state, const struct abi *abi, const struct instruction *instruction)
{
	struct value before = state->registers[abi->stack_pointer];
	uint64_t clobbered = instruction->clobbered;

	for (unsigned i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		apply(state, abi, effect);
		if (effect->kind == EFFECT_SUM && effect->index != NO_REGISTER)
			clobbered |= BIT(effect->reg) & BIT(abi->stack_pointer);
	}
	clobber(state, clobbered);
	release(state, before, state->registers[abi->stack_pointer]);
}

void state_after_call(struct state *state, const struct abi *abi)
{
	clobber(state,
		(BIT(abi->register_count) - 1) & ~abi->callee_saved & ~BIT(abi->stack_pointer));
	state->limit = 0;
}
