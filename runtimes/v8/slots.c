#include "runtimes/v8/slots.h"

#include "runtimes/v8/walker.h"

/* A saved frame pointer and a return address. */
#define RECORD_SIZE (2 * V8_WORD)

static const struct registers {
	uint8_t frame_pointer, closure, context, bytecode, bytecode_offset;
} x86_64 = { X86_64_RBP, X86_64_RDI, X86_64_RSI, X86_64_R12, X86_64_R9 },
  arm64 = { ARM64_FP, ARM64_X0 + 1, ARM64_X0 + 27, ARM64_X0 + 20, ARM64_X0 + 19 };

static uint64_t read_slot(const struct snapshot *snapshot, uint64_t stack_start, uint64_t address)
{
	uint64_t word;

	if (address < stack_start ||
	    snapshot_read(snapshot, address, V8_WORD, &word) != SNAPSHOT_READ)
		return 0;
	return word;
}

/* The type that a frame has in place of a @context, or 0. */
static uint32_t type_of(uint64_t context)
{
	return V8_IS_FRAME_TYPE(context) ? context / 2 : 0;
}

bool v8_slots_are_of_function(const struct snapshot *snapshot, uint64_t start, uint64_t pointer)
{
	return V8_IS_OBJECT(read_slot(snapshot, start, pointer + V8_FRAME_CLOSURE)) &&
	       V8_IS_OBJECT(read_slot(snapshot, start, pointer + V8_FRAME_CONTEXT)) &&
	       read_slot(snapshot, start, pointer) > pointer;
}

bool v8_slots_are_of_interpreter(const struct snapshot *snapshot, uint64_t pointer)
{
	const uint64_t offset = read_slot(snapshot, 0, pointer + V8_FRAME_BYTECODE_OFFSET);

	return v8_slots_are_of_function(snapshot, 0, pointer) && offset && V8_IS_INTEGER(offset) &&
	       V8_IS_OBJECT(read_slot(snapshot, 0, pointer + V8_FRAME_BYTECODE));
}

bool v8_slots_are_of_handler(const struct snapshot *snapshot, uint64_t start, uint64_t pointer)
{
	return type_of(read_slot(snapshot, start, pointer + V8_FRAME_CONTEXT)) &&
	       v8_slots_are_of_interpreter(snapshot, read_slot(snapshot, start, pointer));
}

/* The interpreter saves its place only before a call. Until then, that is in a register. */
static void follow_interpreter(const struct snapshot *snapshot, const struct registers *names,
			       struct v8_slots *slots)
{
	const uint64_t *registers = snapshot->registers;

	if (slots->bytecode_offset && registers[names->frame_pointer] == slots->pointer &&
	    registers[names->bytecode] == slots->bytecode)
		slots->live_bytecode_offset = MIN(registers[names->bytecode_offset], UINT32_MAX);
}

struct v8_slots v8_slots_read(const struct snapshot *snapshot, const struct native_frame *native)
{
	const struct registers *names = snapshot->arch == ARCH_ARM64 ? &arm64 : &x86_64;
	const bool is_leaf = native->address == snapshot_pc(snapshot) && !native->frame->is_return;
	const uint64_t start = native->stack_start, pointer = native->stack_end - RECORD_SIZE;
	struct v8_slots slots = { 0 };
	uint64_t context, closure, offset;

	if (is_leaf) {
		slots.closure = snapshot->registers[names->closure];
		slots.context = snapshot->registers[names->context];
	}
	if (!native->stack_end || read_slot(snapshot, start, pointer) <= pointer ||
	    (is_leaf && snapshot->registers[names->frame_pointer] != pointer))
		return slots;
	context = read_slot(snapshot, start, pointer + V8_FRAME_CONTEXT);
	closure = read_slot(snapshot, start, pointer + V8_FRAME_CLOSURE);
	slots.type = type_of(context);
	if (!V8_IS_OBJECT(context) || !V8_IS_OBJECT(closure))
		return slots;
	offset = read_slot(snapshot, start, pointer + V8_FRAME_BYTECODE_OFFSET);
	slots = (struct v8_slots){
		.pointer = pointer,
		.closure = closure,
		.context = context,
		.bytecode = read_slot(snapshot, start, pointer + V8_FRAME_BYTECODE),
		.bytecode_offset = V8_IS_INTEGER(offset) ? V8_INTEGER(offset) : 0,
	};
	follow_interpreter(snapshot, names, &slots);
	return slots;
}
