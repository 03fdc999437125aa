#include "unwind/arm/exidx.h"

#include "unwind/analysis/epilogue.h"
#include "unwind/arm/encoding.h"

#define ENTRY_SIZE (2 * ARM_WORD)
#define CANTUNWIND 1

/* An entry of .ARM.extab has a byte that counts its further words. */
#define MAX_WORDS (1 + UINT8_MAX)

#define FINISH 0xb0
#define DOUBLE_SIZE 8

/* The opcodes work on a virtual stack pointer and registers, which are those of an analysis. */
struct machine {
	struct path path;
	bool has_set_pc;
};

static void run(struct machine *machine, struct effect effect)
{
	state_run(&machine->path.state, &abi_arm,
		  &(struct instruction){ .effect_count = 1, .effects = { effect } });
}

static bool set(struct machine *machine, uint8_t reg, uint8_t base, int64_t offset)
{
	run(machine, (struct effect){ EFFECT_SUM, reg, base, NO_REGISTER, .offset = offset });
	return true;
}

static bool skip(struct machine *machine, int64_t bytes)
{
	return set(machine, ARM_SP, ARM_SP, bytes);
}

static bool pop(struct machine *machine, uint16_t registers)
{
	run(machine, (struct effect){ EFFECT_LOAD_MANY, NO_REGISTER, ARM_SP, NO_REGISTER,
				      .registers = registers });
	if (!arm_bit(registers, ARM_SP))
		skip(machine, (int64_t)ARM_WORD * __builtin_popcount(registers));
	machine->has_set_pc |= arm_bit(registers, ARM_PC);
	return registers;
}

/* The lowest bits of @count are one less than the number of registers. */
static bool skip_doubles(struct machine *machine, uint8_t count, unsigned width, int extra)
{
	return skip(machine, (int64_t)DOUBLE_SIZE * (arm_field(count, 0, width) + 1) + extra);
}

/* The opcodes that have an operand after them. */
static bool run_long_opcode(struct machine *machine, uint8_t opcode, struct cursor *opcodes)
{
	uint64_t operand = opcode == 0xb2 ? cursor_varint(opcodes) : cursor_u8(opcodes);

	switch (opcode) {
	case 0x80 ... 0x8f: /* r4 to r15; with none, it refuses to unwind */
		return pop(machine, (arm_field(opcode, 0, 4) << 8 | operand) << ARM_R4);
	case 0xb1: /* r0 to r3 */
		return operand < BIT(ARM_R4) && pop(machine, operand);
	case 0xb2:
		return operand < INT32_MAX && skip(machine, 0x204 + (int64_t)operand * ARM_WORD);
	case 0xb3: /* floating-point registers, as FSTMX saves them */
		return skip_doubles(machine, operand, 4, ARM_WORD);
	case 0xc6: /* iWMMXt's data registers */
	case 0xc8: /* floating-point registers, as VPUSH saves them */
	case 0xc9:
		return skip_doubles(machine, operand, 4, 0);
	case 0xc7: /* iWMMXt's control registers */
		return operand && operand < BIT(4) &&
		       skip(machine, (int64_t)ARM_WORD * __builtin_popcount(operand));
	default:
		return false;
	}
}

static bool run_opcode(struct machine *machine, uint8_t opcode, struct cursor *opcodes)
{
	int64_t size = (int64_t)(arm_field(opcode, 0, 6) + 1) * ARM_WORD;
	uint8_t reg = arm_register_at(opcode, 0);

	switch (opcode) {
	case 0x00 ... 0x3f:
		return skip(machine, size);
	case 0x40 ... 0x7f:
		return skip(machine, -size);
	case 0x90 ... 0x9f:
		return reg != ARM_SP && reg != ARM_PC && set(machine, ARM_SP, reg, 0);
	case 0xa0 ... 0xaf: /* r4 and those after it, and perhaps the link register */
		return pop(machine, (BIT(arm_field(opcode, 0, 3) + 1) - 1) << ARM_R4 |
					    arm_bit(opcode, 3) << ARM_LR);
	case 0xb4: /* the code that authenticates the return address... */
		return skip(machine, ARM_WORD);
	case 0xb5: /* ...and its modifier */
		return true;
	case 0xb8 ... 0xbf: /* d8 and those after it, as FSTMX saves them */
		return skip_doubles(machine, opcode, 3, ARM_WORD);
	case 0xc0 ... 0xc5: /* iWMMXt's wR10 and those after it */
	case 0xd0 ... 0xd7: /* d8 and those after it, as VPUSH saves them */
		return skip_doubles(machine, opcode, 3, 0);
	default:
		return run_long_opcode(machine, opcode, opcodes);
	}
}

/* Only a signal trampoline has all of its caller's registers, in the kernel's sigcontext. */
static void mark_signal(const struct state *state, struct rule *rule)
{
	for (unsigned i = ARM_R0; i <= ARM_LR; i++) {
		if (i != ARM_SP && !arm_bit(ARM_CALLEE_SAVED, i))
			rule_save(rule, i,
				  epilogue_place_of(state->registers[i], value_of(ORIGIN_ZERO)));
	}
	rule->is_signal = true;
	rule->is_simple = false;
}

bool arm_exidx_compile(struct cursor opcodes, struct rule *rule)
{
	struct machine machine = { 0 };
	const struct state *state = &machine.path.state;

	state_init(&machine.path.state);
	for (uint8_t opcode; cursor_left(&opcodes) && (opcode = cursor_u8(&opcodes)) != FINISH;) {
		if (!run_opcode(&machine, opcode, &opcodes) || opcodes.failed)
			return false;
	}
	if (!machine.has_set_pc)
		set(&machine, ARM_PC, ARM_LR, 0);
	if (!epilogue_rule_of_path(&machine.path, &abi_arm, rule))
		return false;
	rule->method = FOUND_BY_CFI;
	if (machine.has_set_pc && state->registers[ARM_SP].loads && state->registers[ARM_R0].loads)
		mark_signal(state, rule);
	return true;
}

/* Where the word at @address points, whose lower 31 bits are a distance. */
static uint32_t follow_prel31(uint64_t address, uint32_t word)
{
	return address + arm_signed_field(word, 0, 31);
}

static uint32_t function_of(const struct section *index, size_t number)
{
	size_t offset = number * ENTRY_SIZE;

	return arm_untagged(
		follow_prel31(index->address + offset, section_number(index, offset, ARM_WORD)));
}

/* How many entries begin at or below @address. */
static size_t rank_of(const struct section *index, uint64_t address)
{
	size_t low = 0;

	for (size_t high = index->size / ENTRY_SIZE; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (function_of(index, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Opcodes fill words from the top down, and the first word has @skipped other bytes before them. */
static bool compile_words(uint32_t *words, size_t count, size_t skipped, struct rule *rule)
{
	struct cursor opcodes = cursor_over(words, count * ARM_WORD);

	for (size_t i = 0; i < count; i++)
		words[i] = __builtin_bswap32(words[i]);
	cursor_skip(&opcodes, skipped);
	return arm_exidx_compile(opcodes, rule);
}

/*
 * The compact model has the number of its personality routine in the first byte: 0 has three
 * opcodes, and 1 and 2 have a count of further words. The generic model has the routine's address.
 * The ABI leaves the rest to that routine, but those of gcc and LLVM all have a count and opcodes.
 */
static bool compile_table_entry(const struct image *image, uint64_t address, struct rule *rule)
{
	uint32_t words[1 + MAX_WORDS] = { 0 }, *first = words;
	size_t available = image_read(image, address, words, sizeof(words)) / ARM_WORD;
	size_t count = 1, skipped = 1;

	if (!arm_bit(words[0], 31)) {
		first++;
		count += *first >> 24;
	} else if (words[0] >> 24 == 0x81 || words[0] >> 24 == 0x82) {
		count += arm_field(words[0], 16, 8);
		skipped++;
	} else if (words[0] >> 24 != 0x80) {
		return false;
	}
	return first + count <= words + available && compile_words(first, count, skipped, rule);
}

static bool compile_entry(const struct image *image, const struct section *index, size_t number,
			  struct rule *rule)
{
	size_t offset = number * ENTRY_SIZE + ARM_WORD;
	uint32_t word = section_number(index, offset, ARM_WORD);

	if (arm_bit(word, 31))
		return word >> 24 == 0x80 && compile_words(&word, 1, 1, rule);
	return word != CANTUNWIND &&
	       compile_table_entry(image, follow_prel31(index->address + offset, word), rule);
}

struct error *arm_exidx_find(const struct location *at, struct rule *rule, bool *found)
{
	struct section *index = &at->cache->exidx;
	const struct image *image = at->code.image;
	GElf_Phdr header;
	size_t rank;

	if (at->abi != &abi_arm || !image)
		return NULL;
	if (!index->bytes && image_program_header(image, PT_ARM_EXIDX, &header))
		TRY(section_read_at(image, header.p_vaddr, header.p_filesz, index));
	rank = rank_of(index, location_instruction(at));
	*found = rank && function_of(index, rank - 1) >= at->code.start &&
		 compile_entry(image, index, rank - 1, rule);
	return NULL;
}
