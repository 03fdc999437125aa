#include "sampler/probes/transfers.h"

#include <inttypes.h>

#ifndef WITHOUT_ZYDIS
#include <Zydis/Decoder.h>
#endif

#include "core/cursor.h"
#include "modules/symtab.h"

#define MAX_FUNCTION_SIZE (16 * MIB)

#define ARM64_NOP 0xd503201f

#define X86_MAX_SIZE 15
#define X86_CALL 0xe8
#define X86_INDIRECT 0xff
#define X86_CALL_BY_RIP 0x15 /* the byte after that */

/* The code of one function, as it is being decoded. */
struct decoding {
	enum arch arch;
	uint64_t start;
	struct cursor code;
	bool follows_addition; /* of two registers, as of a table's address and its entry */
};

#ifdef WITHOUT_ZYDIS

static bool decode_x86(struct decoding *decoding, struct transfer *transfer)
{
	return false;
}

#else

/* Data seldom decodes for long without one of these, and compilers emit none. */
static bool is_implausible(const ZydisDecodedInstruction *instruction, const uint8_t *bytes)
{
	return (instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED &&
		instruction->mnemonic != ZYDIS_MNEMONIC_HLT) ||
	       instruction->meta.category == ZYDIS_CATEGORY_IO ||
	       instruction->meta.category == ZYDIS_CATEGORY_IOSTRINGOP || (!bytes[0] && !bytes[1]);
}

static bool decode_x86(struct decoding *decoding, struct transfer *transfer)
{
	const uint8_t *bytes = decoding->code.bytes + decoding->code.position;
	const bool is_64_bit = decoding->arch == ARCH_X86_64;
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;
	bool is_by_register;

	ZydisDecoderInit(&decoder,
			 is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(
		    &decoder, NULL, bytes, cursor_left(&decoding->code), &instruction)) ||
	    is_implausible(&instruction, bytes))
		return false;
	cursor_skip(&decoding->code, instruction.length);
	transfer->next = transfer->address + instruction.length;
	transfer->is_conditional = instruction.meta.category == ZYDIS_CATEGORY_COND_BR;
	is_by_register = instruction.raw.modrm.mod == 3;
	if (instruction.mnemonic == ZYDIS_MNEMONIC_RET)
		transfer->kind = TRANSFER_RETURN;
	else if (instruction.mnemonic == ZYDIS_MNEMONIC_CALL)
		transfer->kind = TRANSFER_CALL;
	else if (instruction.raw.imm[0].is_relative ||
		 (instruction.mnemonic == ZYDIS_MNEMONIC_JMP &&
		  !(is_by_register && decoding->follows_addition)))
		transfer->kind = TRANSFER_JUMP;
	if (instruction.raw.imm[0].is_relative)
		transfer->target = transfer->next + instruction.raw.imm[0].value.s;
	else if (is_64_bit && instruction.raw.modrm.mod == 0 && instruction.raw.modrm.rm == 5)
		transfer->slot = transfer->next + instruction.raw.disp.value;
	decoding->follows_addition = instruction.mnemonic == ZYDIS_MNEMONIC_ADD && is_by_register &&
				     !instruction.raw.imm[0].size;
	return true;
}

#endif

/* The place that @width bits of @word, from bit @low on, lead to from @address. */
static uint64_t arm64_target(uint64_t address, uint32_t word, unsigned low, unsigned width)
{
	return address + (int64_t)((int32_t)(word << (32 - low - width)) >> (32 - width)) * 4;
}

static bool decode_arm64(struct decoding *decoding, struct transfer *transfer)
{
	const uint32_t word = cursor_u32(&decoding->code);
	const uint64_t address = transfer->address;

	transfer->next = address + sizeof(word);
	if ((word & 0x7c000000) == 0x14000000) /* B, BL */
		transfer->target = arm64_target(address, word, 0, 26);
	else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
		transfer->target = arm64_target(address, word, 5, 19); /* B.cond, CBZ, CBNZ */
	else if ((word & 0x7e000000) == 0x36000000)
		transfer->target = arm64_target(address, word, 5, 14); /* TBZ, TBNZ */
	transfer->is_conditional = transfer->target && (word & 0x7c000000) != 0x14000000;
	if ((word & 0xfc000000) == 0x94000000)
		transfer->kind = TRANSFER_CALL;
	else if ((word & 0xfffffc1f) == 0xd65f0000 || (word & 0xfffffbff) == 0xd65f0bff)
		transfer->kind = TRANSFER_RETURN; /* RET, RETAA, RETAB */
	else if (transfer->target ||
		 ((word & 0xfffffc1f) == 0xd61f0000 && !decoding->follows_addition)) /* BR */
		transfer->kind = TRANSFER_JUMP;
	decoding->follows_addition = word >> 24 == 0x8b;
	return !decoding->code.failed;
}

static struct error *find_bounds(struct image *image, uint64_t address, struct code_range *range)
{
	const struct symtab_function *function = NULL;

	TRY(symtab_find(image, address, &function));
	if (function && !function->is_label)
		*range = (struct code_range){ function->start, function->end, true };
	else
		TRY(ranges_find(image, address, range));
	if (range->is_function && range->end - range->start <= MAX_FUNCTION_SIZE)
		return NULL;
	return error_new(ENOEXEC, "nothing in %s says where the function at 0x%" PRIx64 " ends",
			 image->path, address);
}

/* @starts gets a flag for each byte that begins an instruction. */
static struct error *decode_all(struct decoding *decoding, bool *starts, transfer_list *transfers,
				bool *is_code)
{
	const size_t size = decoding->code.size;

	while (*is_code && cursor_left(&decoding->code)) {
		struct transfer transfer = { decoding->start + decoding->code.position };

		starts[decoding->code.position] = true;
		*is_code = (decoding->arch == ARCH_ARM64 ? decode_arm64 : decode_x86)(decoding,
										      &transfer);
		TRY_ALLOC(transfer.kind == TRANSFER_NONE || vector_push(transfers, transfer));
	}
	vector_for_each(transfer, transfers) {
		const uint64_t offset = transfer->target - decoding->start;

		/* glibc jumps over a LOCK prefix while a process has one thread. */
		if (offset < size && !starts[offset] &&
		    !(offset && starts[offset - 1] && decoding->code.bytes[offset - 1] == 0xf0))
			*is_code = false;
	}
	return NULL;
}

struct error *transfers_list(struct image *image, uint64_t address, struct code_range *range,
			     transfer_list *transfers)
{
	OWNED(free) uint8_t *code = NULL;
	OWNED(free) bool *starts = NULL;
	bool is_code;
	size_t size;

	TRY(find_bounds(image, address, range));
	size = range->end - range->start;
	/* A byte more, so that the first two of any instruction can be read. */
	code = calloc(size + 1, 1);
	starts = calloc(size + 1, sizeof(*starts));
	TRY_ALLOC(code && starts);
	is_code = image_read(image, range->start, code, size) == size;
	TRY(decode_all(&(struct decoding){ image->arch, range->start, cursor_over(code, size) },
		       starts, transfers, &is_code));
	if (is_code)
		return NULL;
	return error_new(ENOEXEC,
			 "the function at 0x%" PRIx64 " of %s holds more than instructions",
			 range->start, image->path);
}

/* See is_prefix_bad() in arch/x86/kernel/uprobes.c, and aarch64_insn_is_steppable(). */
bool transfers_can_probe(const struct image *image, uint64_t address)
{
	static const char harmless_prefixes[] = "\x66\x67\xf2\xf3";
	/* The prefixes of segments, LOCK, those of AVX, and INT3. */
	static const char refused[] = "\x26\x2e\x36\x3e\xf0\x62\xc4\xc5\xcc";
	char bytes[X86_MAX_SIZE + 1] = "";
	uint32_t word;

	image_read(image, address, bytes, X86_MAX_SIZE);
	if (image->arch != ARCH_ARM64)
		return !memchr(refused, bytes[strspn(bytes, harmless_prefixes)],
			       sizeof(refused) - 1);
	memcpy(&word, bytes, sizeof(word));
	/* Exclusive loads and stores, and then traps and system instructions. */
	return (word & 0x3f000000) != 0x08000000 &&
	       ((word & 0xfe000000) != 0xd4000000 || word == ARM64_NOP);
}

bool transfers_guess_call(enum arch arch, const uint8_t *bytes, size_t size, uint64_t address,
			  struct transfer *call)
{
	struct decoding decoding = { arch, address, cursor_over(bytes, size) };
	bool is_by_slot;
	int32_t distance;

	*call = (struct transfer){ address };
	if (arch == ARCH_ARM64)
		return address % sizeof(uint32_t) == 0 && decode_arm64(&decoding, call) &&
		       call->kind == TRANSFER_CALL;
	is_by_slot = size > 1 && bytes[0] == X86_INDIRECT && bytes[1] == X86_CALL_BY_RIP;
	if (!is_by_slot && bytes[0] != X86_CALL)
		return false;
	cursor_skip(&decoding.code, 1 + is_by_slot);
	distance = (int32_t)cursor_u32(&decoding.code);
	call->next = address + decoding.code.position;
	*(is_by_slot ? &call->slot : &call->target) = call->next + distance;
	return !decoding.code.failed;
}
