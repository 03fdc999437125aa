#include "unwind/x86/idioms_32.h"

#include <string.h>

#define CALL 0xe8
#define CALL_SIZE 5
#define CALL_NEXT "\xe8\0\0\0\0"
#define POP 0x58 /* plus the register. Its number in an instruction is its DWARF number. */
#define PUSH_CONSTANT 0x68
#define ADD_FROM_MEMORY 0x03
#define MOV_FROM_MEMORY 0x8b
#define GROUP_5 0xff
#define GROUP_5_CALL 2
#define GROUP_5_JUMP 4

/* pop edx; mov ecx, [esp]; mov [esp], eax; mov eax, [esp + 4] */
#define RESOLVER_END "\x5a\x8b\x0c\x24\x89\x04\x24\x8b\x44\x24\x04"

/* The cases of a jump table are this near to its jump. */
#define MAX_FUNCTION_SIZE MIB

#define STARTS_WITH(bytes, text) (memcmp(bytes, text, sizeof(text) - 1) == 0)

struct idiom {
	struct code_reader *reader;
	uint32_t address;
	const uint8_t *bytes;
	struct instruction *to;
};

/* The fields of a ModRM byte; or the scale, index and base of a SIB byte. */
struct fields {
	uint8_t mod, reg, rm;
};

static struct fields fields_of(uint8_t byte)
{
	return (struct fields){ byte >> 6, byte >> 3 & 7, byte & 7 };
}

static uint32_t word_at(const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static bool is_preceded_by(const struct idiom *idiom, const void *bytes, size_t size)
{
	uint8_t found[INSTRUCTION_MAX_SIZE];

	return code_reader_read(idiom->reader, idiom->address - size, found, size) == size &&
	       memcmp(found, bytes, size) == 0;
}

static void emit(const struct idiom *idiom, enum effect_kind kind, uint8_t reg, uint8_t base,
		 int64_t offset)
{
	instruction_add(idiom->to,
			(struct effect){ kind, reg, base, NO_REGISTER, .offset = offset });
}

static bool finish(const struct idiom *idiom, uint8_t size, enum flow flow)
{
	idiom->to->size = size;
	idiom->to->flow = flow;
	return true;
}

static uint32_t find_got(struct code_reader *reader)
{
	uint64_t got = 0;

	if (reader->code->image)
		code_reader_allocated(reader, imports_find_got(&reader->facts->imports,
							       reader->code->image, &got));
	return got;
}

/* glibc's resolver makes its call with the stack misaligned, which would pass for a wrong path. */
static bool decode_resolver_call(const struct idiom *idiom)
{
	if (!STARTS_WITH(idiom->bytes + CALL_SIZE, RESOLVER_END))
		return false;
	idiom->to->clobbered = BIT(X86_EAX) | BIT(X86_ECX) | BIT(X86_EDX);
	idiom->to->is_inlined_call = true;
	return finish(idiom, CALL_SIZE, FLOW_NEXT);
}

/* gcc calls __x86.get_pc_thunk.REGISTER: mov REGISTER, [esp]; ret. clang calls a pop. */
static bool decode_call(const struct idiom *idiom)
{
	uint32_t next = idiom->address + CALL_SIZE, target = next + word_at(idiom->bytes + 1);
	uint8_t thunk[4] = { 0 };

	if (target == next) {
		emit(idiom, EFFECT_STORE, NO_REGISTER, X86_ESP, -X86_WORD);
		emit(idiom, EFFECT_SUM, X86_ESP, X86_ESP, -X86_WORD);
		return finish(idiom, CALL_SIZE, FLOW_NEXT);
	}
	code_reader_read(idiom->reader, target, thunk, sizeof(thunk));
	if (thunk[0] != MOV_FROM_MEMORY || (thunk[1] & 0xc7) != 0x04 ||
	    !STARTS_WITH(thunk + 2, "\x24\xc3"))
		return false;
	emit(idiom, EFFECT_SUM, fields_of(thunk[1]).reg, NO_REGISTER, next);
	idiom->to->is_inlined_call = true;
	return finish(idiom, CALL_SIZE, FLOW_NEXT);
}

static bool decode_pop(const struct idiom *idiom)
{
	if (!is_preceded_by(idiom, CALL_NEXT, CALL_SIZE))
		return false;
	emit(idiom, EFFECT_SUM, idiom->bytes[0] - POP, NO_REGISTER, idiom->address);
	emit(idiom, EFFECT_SUM, X86_ESP, X86_ESP, X86_WORD);
	return finish(idiom, 1, FLOW_NEXT);
}

/* glibc and musl call the vdso's __kernel_vsyscall through the thread's control block. */
static bool decode_system_call(const struct idiom *idiom)
{
	if (!STARTS_WITH(idiom->bytes, "\x65\xff\x15\x10\0\0\0")) /* call gs:[0x10] */
		return false;
	idiom->to->clobbered = BIT(X86_EAX);
	idiom->to->is_inlined_call = true;
	return finish(idiom, 7, FLOW_NEXT);
}

/* The first entry of the PLT pushes the word before the slot through which it jumps. */
static bool is_lazy_binding(const struct idiom *idiom)
{
	uint8_t push[6] = { GROUP_5, idiom->bytes[1] + 0x10 };
	uint32_t before = word_at(idiom->bytes + 2) - X86_WORD;

	memcpy(push + 2, &before, sizeof(before));
	return is_preceded_by(idiom, push, sizeof(push));
}

/* A stub's jump is followed by the push of its lazy half, or by padding. */
static bool is_in_plt(const struct idiom *idiom)
{
	const uint8_t *next = idiom->bytes + 6;

	return fields_of(idiom->bytes[1]).rm == X86_EBX &&
	       (next[0] == PUSH_CONSTANT || STARTS_WITH(next, "\x66\x90") ||
		STARTS_WITH(next, "\x66\x0f\x1f") || is_lazy_binding(idiom));
}

/*
 * A call or a jump through a slot: at a fixed address, or from a register that holds the GOT's.
 * With -fno-plt the slots lie below that address, as no table of methods does.
 */
static bool decode_transfer(const struct idiom *idiom)
{
	const struct fields modrm = fields_of(idiom->bytes[1]);
	bool is_fixed = modrm.mod == 0 && modrm.rm == 5, is_jump = modrm.reg == GROUP_5_JUMP;
	uint32_t slot = word_at(idiom->bytes + 2);

	if (!is_jump && modrm.reg != GROUP_5_CALL)
		return false;
	if (!is_fixed) {
		if (modrm.mod != 2 || modrm.rm == X86_ESP || modrm.rm == X86_EBP ||
		    ((int32_t)slot >= 0 && !(is_jump && is_in_plt(idiom))) ||
		    !find_got(idiom->reader))
			return false;
		slot += find_got(idiom->reader);
	}
	idiom->to->target_slot = slot;
	idiom->to->clobbered = BIT(X86_EIP);
	/* The resolver takes away the two words that the PLT has pushed for it. */
	if (is_jump && is_lazy_binding(idiom))
		emit(idiom, EFFECT_SUM, X86_ESP, X86_ESP, 2 * X86_WORD);
	return finish(idiom, 6, is_jump ? FLOW_JUMP : FLOW_CALL);
}

/* glibc's resolver jumps to the function by a return, which also drops three words. */
static bool decode_resolver_exit(const struct idiom *idiom)
{
	if (!STARTS_WITH(idiom->bytes, "\xc2\x0c\0") ||
	    !is_preceded_by(idiom, RESOLVER_END, sizeof(RESOLVER_END) - 1))
		return false;
	emit(idiom, EFFECT_LOAD, X86_EIP, X86_ESP, 4 * X86_WORD);
	emit(idiom, EFFECT_SUM, X86_ESP, X86_ESP, 5 * X86_WORD);
	return finish(idiom, 3, FLOW_RETURN);
}

/*
 * Reads an entry of a jump table whose address, and whose entries, count from the GOT. The path
 * seldom knows that the base register holds the GOT, but a first entry that leads here shows it.
 */
static bool decode_table(const struct idiom *idiom)
{
	const struct fields modrm = fields_of(idiom->bytes[1]), sib = fields_of(idiom->bytes[2]);
	bool is_added = idiom->bytes[0] == ADD_FROM_MEMORY;
	uint32_t got, table, first = 0;

	if (modrm.mod != 2 || modrm.rm != X86_ESP || sib.mod != 2 || sib.rm == X86_ESP ||
	    modrm.reg == X86_ESP || !(got = find_got(idiom->reader)))
		return false;
	table = got + word_at(idiom->bytes + 3);
	image_read(idiom->reader->code->image, table, &first, sizeof(first));
	if (!code_reader_holds(idiom->reader, got + first) ||
	    got + first - idiom->address + MAX_FUNCTION_SIZE > 2 * MAX_FUNCTION_SIZE)
		return false;
	if (!is_added)
		emit(idiom, EFFECT_SUM, sib.rm, NO_REGISTER, got);
	instruction_add(idiom->to,
			(struct effect){ EFFECT_LOOKUP, modrm.reg, NO_REGISTER, NO_REGISTER,
					 .size = X86_WORD, .offset = table });
	if (is_added)
		emit(idiom, EFFECT_SUM, modrm.reg, modrm.reg, got);
	return finish(idiom, 7, FLOW_NEXT);
}

/* A stack probe repeats until the stack pointer has come down to a register: cmp esp, it; jne. */
static bool decode_probe_loop(const struct idiom *idiom)
{
	uint8_t compare[2] = { 0 };

	code_reader_read(idiom->reader, idiom->address - sizeof(compare), compare, sizeof(compare));
	if (compare[0] != 0x39 || (compare[1] & 0xc7) != 0xc4 || (int8_t)idiom->bytes[1] >= 0)
		return false;
	emit(idiom, EFFECT_SUM, X86_ESP, fields_of(compare[1]).reg, 0);
	return finish(idiom, 2, FLOW_NEXT);
}

/* The GNU assembler fills gaps with moves of esi or edi to themselves. */
static bool decode_padding(const struct idiom *idiom)
{
	static const struct {
		uint8_t size;
		uint8_t bytes[7];
	} fills[] = {
		{ 2, { 0x89, 0xf6 } },	     { 3, { 0x8d, 0x76 } }, { 4, { 0x8d, 0x74, 0x26 } },
		{ 6, { 0x8d, 0xb6 } },	     { 6, { 0x8d, 0xbf } }, { 7, { 0x8d, 0xb4, 0x26 } },
		{ 7, { 0x8d, 0xbc, 0x27 } },
	};
	size_t prefix = idiom->bytes[0] == 0x2e;

	for (size_t i = 0; i < ARRAY_SIZE(fills); i++) {
		idiom->to->is_padding =
			memcmp(idiom->bytes + prefix, fills[i].bytes, fills[i].size) == 0;
		if (idiom->to->is_padding)
			return finish(idiom, prefix + fills[i].size, FLOW_NEXT);
	}
	return false;
}

bool x86_decode_idiom(struct code_reader *reader, uint64_t address,
		      const uint8_t bytes[INSTRUCTION_MAX_SIZE], struct instruction *instruction)
{
	const struct idiom idiom = { reader, address, bytes, instruction };

	switch (bytes[0]) {
	case CALL:
		return decode_resolver_call(&idiom) || decode_call(&idiom);
	case POP ... POP + X86_EDI:
		return decode_pop(&idiom);
	case GROUP_5:
		return decode_transfer(&idiom);
	case ADD_FROM_MEMORY:
	case MOV_FROM_MEMORY:
		return decode_table(&idiom);
	case 0x65:
		return decode_system_call(&idiom);
	case 0x75:
		return decode_probe_loop(&idiom);
	case 0xc2:
		return decode_resolver_exit(&idiom);
	case 0x2e:
	case 0x89:
	case 0x8d:
		return decode_padding(&idiom);
	default:
		return false;
	}
}
