#include "unwind/x86/decoder.h"

#include <Zydis/Decoder.h>
#include <string.h>

#include "unwind/analysis/code_reader.h"
#include "unwind/x86/arguments_32.h"
#include "unwind/x86/idioms_32.h"
#include "unwind/x86/patterns_32.h"
#include "unwind/x86/patterns_64.h"

#define RET 0xc3
#define MOV_TO_MEMORY 0x89
#define REX_R 0x04

/* An instruction as Zydis has it, and what is being made of it. */
struct translation {
	struct code_reader *reader;
	uint8_t sp, fp, pc; /* the numbers of these registers */
	uint8_t word;	    /* in bytes */
	uint64_t address;
	uint64_t next;
	ZydisDecodedInstruction from;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	struct instruction *to;
};

/* The DWARF number of the general register that @name is a part of, or NO_REGISTER. */
static uint8_t number_of(const struct translation *t, ZydisRegister name)
{
	static const uint8_t numbers[] = { X86_64_RAX, X86_64_RCX, X86_64_RDX, X86_64_RBX,
					   X86_64_RSP, X86_64_RBP, X86_64_RSI, X86_64_RDI };
	unsigned index = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) -
			 ZYDIS_REGISTER_RAX;

	if (index < ARRAY_SIZE(numbers))
		return t->word == X86_WORD ? index : numbers[index];
	return index <= X86_64_R15 ? index : NO_REGISTER;
}

/* The operand's register, if it is a general one of at least @bits. */
static uint8_t register_in(const struct translation *t, const ZydisDecodedOperand *operand,
			   unsigned bits)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= bits
		       ? number_of(t, operand->reg.value)
		       : NO_REGISTER;
}

static uint8_t word_register_in(const struct translation *t, const ZydisDecodedOperand *operand)
{
	return register_in(t, operand, 8 * t->word);
}

static bool is_immediate(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

/* Gives a memory operand's base, index and offset. Thread-local memory is of no interest. */
static bool address_in(const struct translation *t, const ZydisDecodedOperand *operand,
		       struct effect *effect)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || t->from.address_width != 8 * t->word ||
	    operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
		return false;
	effect->base = number_of(t, operand->mem.base);
	effect->index = number_of(t, operand->mem.index);
	effect->offset = operand->mem.disp.value;
	if (operand->mem.base == ZYDIS_REGISTER_RIP)
		effect->offset = (int64_t)(t->next + effect->offset);
	else if (operand->mem.base == ZYDIS_REGISTER_NONE)
		effect->offset &= (int64_t)abi_word_mask(t->reader->abi);
	return true;
}

static bool emit(struct translation *t, enum effect_kind kind, uint8_t reg, uint8_t base,
		 int64_t offset)
{
	instruction_add(t->to, (struct effect){ kind, reg, base, NO_REGISTER, .offset = offset });
	return true;
}

static bool push(struct translation *t, uint8_t reg)
{
	return emit(t, EFFECT_STORE, reg, t->sp, -t->word) &&
	       emit(t, EFFECT_SUM, t->sp, t->sp, -t->word);
}

static bool pop(struct translation *t, uint8_t reg)
{
	if (reg != NO_REGISTER)
		emit(t, EFFECT_LOAD, reg, t->sp, 0);
	return reg == t->sp || emit(t, EFFECT_SUM, t->sp, t->sp, t->word);
}

/* Copies a register, a word of memory or an entry of a table to @reg. */
static bool fetch(struct translation *t, uint8_t reg, const ZydisDecodedOperand *source)
{
	struct effect effect = { .kind = EFFECT_LOOKUP, .reg = reg, .size = source->size / 8 };

	if (word_register_in(t, source) != NO_REGISTER)
		return emit(t, EFFECT_SUM, reg, word_register_in(t, source), 0);
	if (!address_in(t, source, &effect) || !effect.size || effect.size > t->word)
		return false;
	if (effect.index == NO_REGISTER)
		return effect.size == t->word &&
		       emit(t, EFFECT_LOAD, reg, effect.base, effect.offset);
	/* An index that is scaled cannot be the table. */
	if (source->mem.scale > 1)
		effect.index = effect.base;
	instruction_add(t->to, effect);
	return true;
}

/* A word from memory goes by way of the program counter, which is of use only at a jump. */
static bool translate_push(struct translation *t)
{
	const ZydisDecodedOperand *source = &t->operands[0];
	struct effect address;

	if (!t->from.operand_count_visible)
		return push(t, NO_REGISTER);
	if (address_in(t, source, &address) && address.base == t->sp &&
	    address.index == NO_REGISTER)
		return emit(t, EFFECT_LOAD, t->pc, t->sp, address.offset) && push(t, t->pc);
	return push(t, word_register_in(t, source));
}

static bool translate_pop(struct translation *t)
{
	const ZydisDecodedOperand *to = &t->operands[0];
	struct effect address;

	if (!t->from.operand_count_visible)
		return pop(t, NO_REGISTER);
	if (address_in(t, to, &address) && address.base == t->sp && address.index == NO_REGISTER)
		return pop(t, t->pc) && emit(t, EFFECT_STORE, t->pc, t->sp, address.offset);
	return pop(t, word_register_in(t, to));
}

static bool translate_move(struct translation *t)
{
	const ZydisDecodedOperand *to = &t->operands[0], *from = &t->operands[1];
	uint8_t reg = register_in(t, to, 32);
	struct effect address;

	if (reg != NO_REGISTER && is_immediate(from))
		return emit(t, EFFECT_SUM, reg, NO_REGISTER,
			    to->size == 32 ? (uint32_t)from->imm.value.u : from->imm.value.s);
	if (reg != NO_REGISTER)
		return fetch(t, reg, from);
	return address_in(t, to, &address) && address.index == NO_REGISTER &&
	       emit(t, EFFECT_STORE, word_register_in(t, from), address.base, address.offset);
}

static bool translate_lea(struct translation *t)
{
	struct effect effect = { .kind = EFFECT_SUM, .reg = word_register_in(t, &t->operands[0]) };

	if (effect.reg == NO_REGISTER || !address_in(t, &t->operands[1], &effect) ||
	    t->operands[1].mem.scale > 1)
		return false;
	instruction_add(t->to, effect);
	return true;
}

/* Hand-written 32-bit code adds an entry of a jump table to the table's own address. */
static bool add_entry(struct translation *t, uint8_t reg, const ZydisDecodedOperand *entry)
{
	if (t->word != X86_WORD || entry->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    entry->mem.index == ZYDIS_REGISTER_NONE || !fetch(t, t->pc, entry))
		return false;
	instruction_add(t->to, (struct effect){ EFFECT_SUM, reg, reg, t->pc });
	return true;
}

static bool translate_add(struct translation *t, int sign)
{
	uint8_t reg = word_register_in(t, &t->operands[0]),
		other = word_register_in(t, &t->operands[1]);

	if (reg != NO_REGISTER && is_immediate(&t->operands[1]))
		return emit(t, EFFECT_SUM, reg, reg, sign * t->operands[1].imm.value.s);
	if (reg == NO_REGISTER || sign < 0)
		return false;
	if (other == NO_REGISTER)
		return add_entry(t, reg, &t->operands[1]);
	instruction_add(t->to, (struct effect){ EFFECT_SUM, reg, reg, other });
	return true;
}

static bool translate_compare(struct translation *t)
{
	if (is_immediate(&t->operands[1]))
		emit(t, EFFECT_LIMIT, NO_REGISTER, NO_REGISTER, t->operands[1].imm.value.s + 1);
	return true;
}

/* Returns whether the effects say all that happens to the general registers. */
static bool translate_data(struct translation *t)
{
	const ZydisDecodedOperand *first = &t->operands[0], *second = &t->operands[1];

	switch (t->from.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFD:
	case ZYDIS_MNEMONIC_PUSHFQ:
		return t->from.operand_width == 8 * t->word && translate_push(t);
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFD:
	case ZYDIS_MNEMONIC_POPFQ:
		return t->from.operand_width == 8 * t->word && translate_pop(t);
	case ZYDIS_MNEMONIC_LEAVE:
		return emit(t, EFFECT_SUM, t->sp, t->fp, 0) && pop(t, t->fp);
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
		return translate_move(t);
	case ZYDIS_MNEMONIC_LEA:
		return translate_lea(t);
	case ZYDIS_MNEMONIC_ADD:
		return translate_add(t, 1);
	case ZYDIS_MNEMONIC_SUB:
		return translate_add(t, -1);
	case ZYDIS_MNEMONIC_CMP:
		return translate_compare(t);
	case ZYDIS_MNEMONIC_AND:
		t->to->aligns_stack = word_register_in(t, first) == t->sp && is_immediate(second) &&
				      second->imm.value.s == -t->reader->abi->stack_alignment;
		/* A mask tells no length: the table may leave out the cases that cannot happen. */
		emit(t, EFFECT_LIMIT, NO_REGISTER, NO_REGISTER, 0);
		return false;
	case ZYDIS_MNEMONIC_MOVZX:
		/* A table of indexes uses the length up: the table that they are for is shorter. */
		if (second->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    second->mem.index != ZYDIS_REGISTER_NONE)
			emit(t, EFFECT_LIMIT, NO_REGISTER, NO_REGISTER, 0);
		return false;
	case ZYDIS_MNEMONIC_XOR:
		return register_in(t, first, 32) != NO_REGISTER &&
		       register_in(t, first, 32) == register_in(t, second, 32) &&
		       emit(t, EFFECT_SUM, register_in(t, first, 32), NO_REGISTER, 0);
	case ZYDIS_MNEMONIC_CDQE: /* gcc -O0 widens a table's entry with it */
		return true;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_INT:
		t->to->clobbered = BIT(t->reader->abi->result_register);
		return t->word == X86_WORD;
	default:
		return false;
	}
}

static void clobber_outputs(struct translation *t)
{
	for (unsigned i = 0; i < t->from.operand_count; i++) {
		uint8_t reg = register_in(t, &t->operands[i], 8);

		if (reg != NO_REGISTER &&
		    (t->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			t->to->clobbered |= BIT(reg);
	}
}

static void translate_transfer(struct translation *t, enum flow flow)
{
	const ZydisDecodedOperand *operand = &t->operands[0];
	struct effect address;

	t->to->flow = flow;
	if (is_immediate(operand))
		t->to->target = (t->next + operand->imm.value.u) & abi_word_mask(t->reader->abi);
	else if (!fetch(t, t->pc, operand))
		t->to->clobbered = BIT(t->pc);
	else if (address_in(t, operand, &address) && operand->mem.base == ZYDIS_REGISTER_RIP)
		t->to->target_slot = address.offset;
}

/* What a retpoline jumps to returns in its place, so it comes to the same as a return. */
static bool leave_by_retpoline(struct translation *t, int pushed)
{
	*t->to = (struct instruction){ .size = t->from.length, .flow = FLOW_RETURN };
	return emit(t, EFFECT_SUM, t->sp, t->sp, pushed) && pop(t, t->pc);
}

/* The call's target moves a register over the return address, or else drops that. */
static bool enter_retpoline(struct translation *t)
{
	uint8_t move[3] = { 0 }, reg;

	code_reader_read(t->reader, t->to->target, move, sizeof(move));
	if (move[1] != MOV_TO_MEMORY)
		return leave_by_retpoline(t, 0);
	reg = number_of(t, ZYDIS_REGISTER_RAX + (move[0] & REX_R ? 8 : 0) + (move[2] >> 3 & 7));
	*t->to = (struct instruction){ t->from.length, FLOW_JUMP, .is_retpoline = true };
	return emit(t, EFFECT_SUM, t->pc, reg, 0);
}

/* Returns whether the instruction does anything but go on to the next. */
static bool translate_flow(struct translation *t)
{
	struct instruction *to = t->to;

	switch (t->from.meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		if (t->word == X86_64_WORD && x86_64_ends_probe_loop(t->reader, t->address))
			emit(t, EFFECT_SUM, t->sp, X86_64_R11, 0);
		else if (t->from.operand_count_visible)
			translate_transfer(t, FLOW_BRANCH);
		return true;
	case ZYDIS_CATEGORY_UNCOND_BR:
		if (t->from.mnemonic != ZYDIS_MNEMONIC_JMP)
			return false;
		translate_transfer(t, FLOW_JUMP);
		/* The resolver takes away the two words that the PLT has pushed for it. */
		if (to->target_slot &&
		    x86_64_is_lazy_binding(t->reader, t->address, to->target_slot))
			emit(t, EFFECT_SUM, t->sp, t->sp, 2 * t->word);
		return true;
	case ZYDIS_CATEGORY_CALL:
		translate_transfer(t, FLOW_CALL);
		if (t->word == X86_64_WORD && to->target &&
		    x86_64_starts_retpoline(t->reader, t->next, to->target))
			return enter_retpoline(t);
		return true;
	case ZYDIS_CATEGORY_RET:
		to->flow = FLOW_RETURN;
		if (t->from.operand_count_visible)
			to->popped_arguments = t->operands[0].imm.value.u;
		return pop(t, t->pc);
	default:
		break;
	}
	if (t->from.mnemonic == ZYDIS_MNEMONIC_INT3 || t->from.mnemonic == ZYDIS_MNEMONIC_HLT ||
	    t->from.mnemonic == ZYDIS_MNEMONIC_UD2 || t->from.mnemonic == ZYDIS_MNEMONIC_UD1)
		to->flow = FLOW_TRAP;
	to->is_padding =
		t->from.mnemonic == ZYDIS_MNEMONIC_NOP || t->from.mnemonic == ZYDIS_MNEMONIC_INT3;
	return to->flow == FLOW_TRAP;
}

/* Zeros decode as an addition, but they are the gaps between sections and between JIT functions. */
static bool decode_zeros(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
	uint8_t count = 0;

	while (count < size && !bytes[count])
		count++;
	if (count < 2)
		return false;
	/* Half of a long run is left, so that no single zero remains. */
	instruction->size = count == INSTRUCTION_MAX_SIZE ? count / 2 : count;
	instruction->flow = FLOW_TRAP;
	instruction->is_padding = true;
	return true;
}

/* These two spare nearly all instructions a look at those around them. */
static bool may_end_retpoline(const uint8_t *bytes, size_t size)
{
	return bytes[0] == RET || (size > 4 && bytes[3] == 0x24 && bytes[4] == RET);
}

static bool may_enter_handler(const uint8_t *bytes, size_t size)
{
	return bytes[0] == RET || bytes[0] == 0x59 ||
	       (size > 1 && (bytes[1] == 0xe1 || bytes[1] == 0xcc)) ||
	       (size > 2 && bytes[2] == 0xcc);
}

static bool enters_handler(const struct translation *t)
{
	return (t->word == X86_WORD ? x86_enters_handler : x86_64_enters_handler)(t->reader,
										  t->address);
}

static bool begin(struct translation *t, const uint8_t *bytes, size_t size)
{
	const struct abi *abi = t->reader->abi;
	ZydisDecoder decoder;

	if (abi->word_size == X86_WORD)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!size ||
	    ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &t->from, t->operands)))
		return false;
	t->sp = abi->stack_pointer;
	t->fp = abi->frame_pointer;
	t->pc = abi->program_counter;
	t->word = abi->word_size;
	t->next = t->address + t->from.length;
	t->to->size = t->from.length;
	return true;
}

static bool decode(struct code_reader *reader, uint64_t address, struct instruction *instruction)
{
	uint8_t bytes[INSTRUCTION_MAX_SIZE] = { 0 };
	size_t size = code_reader_read(reader, address, bytes, sizeof(bytes));
	bool is_32_bit = reader->abi->word_size == X86_WORD;
	struct translation t;

	if (decode_zeros(bytes, size, instruction) ||
	    (is_32_bit && x86_decode_idiom(reader, address, bytes, instruction)))
		return true;
	t.reader = reader;
	t.address = address;
	t.to = instruction;
	if (!begin(&t, bytes, size))
		return false;
	if (!is_32_bit && may_end_retpoline(bytes, size) && x86_64_ends_retpoline(reader, address))
		return leave_by_retpoline(&t, X86_64_WORD);
	if (!translate_flow(&t) && !translate_data(&t))
		clobber_outputs(&t);
	if (may_enter_handler(bytes, size) && enters_handler(&t)) {
		instruction->enters_handler = true;
		instruction->clobbered |= BIT(t.sp);
	}
	return true;
}

/* JMP is E9 and Jcc is 0F 80 to 0F 8F, each with a displacement of 32 bits from its end. */
static size_t find_long_jump(const uint8_t *bytes, size_t from, size_t size, int64_t *distance)
{
	int32_t displacement;

	for (size_t at = from; at + 2 + sizeof(displacement) <= size; at++) {
		size_t opcode_size = bytes[at] == 0x0f ? 2 : 1;

		if (bytes[at] == 0xe9 || (bytes[at] == 0x0f && (bytes[at + 1] & 0xf0) == 0x80)) {
			memcpy(&displacement, bytes + at + opcode_size, sizeof(displacement));
			*distance = (int64_t)(opcode_size + sizeof(displacement)) + displacement;
			return at;
		}
	}
	return SIZE_MAX;
}

#define PLAIN_RETURN(pc, sp, word)                                              \
	{                                                                       \
		.size = 1, .flow = FLOW_RETURN, .effect_count = 2, .effects = { \
			{ EFFECT_LOAD, pc, sp, NO_REGISTER },                   \
			{ EFFECT_SUM, sp, sp, NO_REGISTER, .offset = (word) }   \
		}                                                               \
	}

static const struct instruction return_64 = PLAIN_RETURN(X86_64_RIP, X86_64_RSP, X86_64_WORD);
static const struct instruction return_32 = PLAIN_RETURN(X86_EIP, X86_ESP, X86_WORD);

const struct instruction_set decoder_x86_64 = {
	.decode = decode,
	.recognise = x86_64_recognise_pattern,
	.find_long_jump = find_long_jump,
	/* gcc realigns the stack by r10, and both compilers probe it by r11. */
	.scratch_bases = BIT(X86_64_R10) | BIT(X86_64_R11),
	.handler_register = NO_REGISTER,
	.plain_return = &return_64,
	.call_sizes = { 5, 6 },
};

const struct instruction_set decoder_x86 = {
	.decode = decode,
	.recognise = x86_recognise_pattern,
	.find_long_jump = find_long_jump,
	.popped_by_callee = x86_popped_by_callee,
	/* gcc realigns the stack by ecx, and probes it by eax. */
	.scratch_bases = BIT(X86_ECX) | BIT(X86_EAX),
	.handler_register = NO_REGISTER,
	.plain_return = &return_32,
	.call_sizes = { 5, 6, 7 },
};
