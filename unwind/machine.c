#include "unwind/machine.h"

#include "unwind/expression.h"
#include "unwind/go.h"

void machine_init(struct machine *machine, const struct abi *abi, const struct snapshot *snapshot,
		  uint64_t code_mask)
{
	machine->abi = abi;
	machine->snapshot = snapshot;
	machine->code_mask = code_mask;
	machine->fault_address = 0;
	machine->has_released_goroutine = false;
	machine->known = snapshot->known_registers & (BIT(abi->register_count) - 1);
	memcpy(machine->registers, snapshot->registers, sizeof(machine->registers));
	machine->registers[abi->stack_pointer] &= ~abi->tag_bits;
}

enum machine_result machine_register(const struct machine *machine, uint64_t number,
				     uint64_t *value)
{
	if (number >= ARCH_REGISTER_COUNT || !(machine->known & BIT(number)))
		return MACHINE_UNKNOWN;
	*value = machine->registers[number];
	return MACHINE_OK;
}

enum machine_result machine_load(struct machine *machine, uint64_t address, size_t size,
				 uint64_t *value)
{
	enum snapshot_result result;

	address &= ~machine->abi->tag_bits;
	result = snapshot_read(machine->snapshot, address, size, value);
	if (result == SNAPSHOT_READ)
		return MACHINE_OK;
	machine->fault_address = address;
	return result == SNAPSHOT_MISSING ? MACHINE_MISSING : MACHINE_OUTSIDE;
}

/* @cfa is NULL while the CFA itself is being found. */
static enum machine_result evaluate(struct machine *machine, const struct place *place,
				    const uint64_t *cfa, uint64_t *value)
{
	enum machine_result result = MACHINE_OK;

	*value = 0;
	if (place->kind == PLACE_UNKNOWN)
		return MACHINE_UNKNOWN;
	if (place->ops)
		result = expression_evaluate(machine, place->ops, place->op_count, cfa, value);
	else if (place->base == PLACE_CFA && cfa)
		*value = *cfa;
	else if (place_is_of_go(place))
		result = go_evaluate(machine, place->base, value);
	else
		result = machine_register(machine, place->base, value);
	*value += place->offset;
	if (result == MACHINE_OK && (place->kind == PLACE_AT || place->kind == PLACE_AT_EXPRESSION))
		return machine_load(machine, *value, sizeof(*value), value);
	return result;
}

static void set(struct machine *machine, unsigned number, uint64_t value)
{
	machine->registers[number] = value;
	machine->known |= BIT(number);
}

/*
 * In an epilogue, CFI may place a register in a slot that was popped. If the snapshot has nothing
 * below the stack pointer, the register itself holds that value.
 */
static bool was_popped(const struct machine *machine, const struct place *place)
{
	return place->kind == PLACE_AT && place->base == PLACE_CFA &&
	       machine->fault_address < machine->registers[machine->abi->stack_pointer];
}

static void restore(struct machine *machine, const struct saved_register *saved, uint64_t cfa,
		    struct machine *caller)
{
	uint64_t value;
	enum machine_result result = evaluate(machine, &saved->place, &cfa, &value);

	if (result == MACHINE_OK)
		set(caller, saved->number, value);
	else if (result != MACHINE_OUTSIDE || !was_popped(machine, &saved->place))
		caller->known &= ~BIT(saved->number);
}

enum machine_result machine_step(struct machine *machine, const struct rule *rule,
				 struct machine *caller)
{
	const struct abi *abi = machine->abi;
	enum machine_result result;
	uint64_t cfa, address;

	result = evaluate(machine, &rule->cfa, NULL, &cfa);
	if (result == MACHINE_OK)
		result = evaluate(machine, &rule->return_address, &cfa, &address);
	if (result != MACHINE_OK)
		return result;
	*caller = *machine;
	caller->known &= abi->callee_saved & ~rule->lost_registers;
	caller->has_released_goroutine |= rule->releases_goroutine;
	set(caller, abi->stack_pointer, cfa);
	for (unsigned i = 0; i < rule->saved_count; i++)
		restore(machine, &rule->saved[i], cfa, caller);
	caller->registers[abi->stack_pointer] &= ~abi->tag_bits;
	set(caller, abi->program_counter, address & machine->code_mask);
	return caller->known & BIT(abi->stack_pointer) ? MACHINE_OK : MACHINE_UNKNOWN;
}
