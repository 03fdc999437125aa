#include "sampler/probes/ifunc.h"

#include "core/cursor.h"
#include "modules/elf_tables.h"
#include "modules/ranges.h"
#include "modules/symtab.h"

#define MAX_RESOLVER_SIZE 4096

struct scan {
	struct image *image;
	uint64_t start;
	address_list *choices;
};

/* Other bytes may look like an address, and a breakpoint within an instruction would corrupt it. */
static struct error *consider(const struct scan *scan, uint64_t address)
{
	const struct image_segment *segment = image_segment_at(scan->image, address);
	const struct symtab_function *function = NULL;
	struct code_range range;

	if (!address || !segment || !segment->is_code || address == scan->start)
		return NULL;
	TRY(ranges_find(scan->image, address, &range));
	if (!range.is_function)
		TRY(symtab_find(scan->image, address, &function));
	if (function ? function->start == address : range.is_function && range.start == address)
		TRY_ALLOC(vector_push(scan->choices, address));
	return NULL;
}

/* The address of an exported function comes from a slot that the loader fills. */
static struct error *consider_slot(const struct scan *scan, uint64_t slot)
{
	Elf_Data *relocations = elf_tables_other_relocations(scan->image);
	GElf_Rela relocation;
	GElf_Sym symbol;
	uint64_t value = 0;

	if (!slot)
		return NULL;
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		if (relocation.r_offset == slot &&
		    gelf_getsym(elf_tables_dynsym(scan->image).symbols,
				(int)GELF_R_SYM(relocation.r_info), &symbol))
			return consider(scan, symbol.st_value + relocation.r_addend);
	}
	image_read(scan->image, slot, &value, sizeof(value));
	return consider(scan, value);
}

/* The address that an operand "X(%rip)" means, if @rest holds one next; or 0. */
static uint64_t relative_operand(const struct scan *scan, struct cursor rest)
{
	uint8_t mode = cursor_u8(&rest);
	int32_t distance = (int32_t)cursor_u32(&rest);

	return (mode & 0xc7) == 0x05 && !rest.failed ? scan->start + rest.position + distance : 0;
}

/* Tries each byte as the start of a 64-bit LEA, MOV or CMOV from "X(%rip)", or a MOV of "$X". */
static struct error *scan_x86_64(const struct scan *scan, const uint8_t *code, size_t size)
{
	bool has_fixed_addresses = scan->image->segments.items[0].address != 0;

	for (size_t at = 0; at < size; at++) {
		struct cursor rest = { code, size, at + 1 };
		uint8_t opcode;

		if ((code[at] & 0xf8) == 0xb8 && has_fixed_addresses)
			TRY(consider(scan, cursor_u32(&rest)));
		if ((code[at] & 0xfb) != 0x48)
			continue;
		opcode = cursor_u8(&rest);
		if (opcode == 0x8d)
			TRY(consider(scan, relative_operand(scan, rest)));
		else if (opcode == 0x8b || (opcode == 0x0f && cursor_u8(&rest) >> 4 == 4))
			TRY(consider_slot(scan, relative_operand(scan, rest)));
		else if (opcode == 0xc7 && cursor_u8(&rest) >> 3 == 0x18 && has_fixed_addresses)
			TRY(consider(scan, cursor_u32(&rest)));
	}
	return NULL;
}

/* Tries each byte as the start of a LEA from the register that holds the GOT, or a MOV of "$X". */
static struct error *scan_x86(const struct scan *scan, const uint8_t *code, size_t size)
{
	bool has_fixed_addresses = scan->image->segments.items[0].address != 0;
	uint32_t got = elf_tables_tag(elf_tables_dynamic(scan->image), DT_PLTGOT);

	for (size_t at = 0; at < size; at++) {
		struct cursor rest = { code, size, at + 1 };

		if ((code[at] & 0xf8) == 0xb8 && has_fixed_addresses)
			TRY(consider(scan, cursor_u32(&rest)));
		else if (code[at] == 0x8d && got && cursor_u8(&rest) >> 6 == 2)
			TRY(consider(scan, (uint32_t)(got + cursor_u32(&rest))));
	}
	return NULL;
}

/* Follows ADRP into the ADD or LDR that completes it, and ADR. */
static struct error *scan_arm64(const struct scan *scan, const uint8_t *code, size_t size)
{
	struct cursor rest = cursor_over(code, size);
	uint64_t pages[32] = { 0 };

	while (cursor_left(&rest) >= sizeof(uint32_t)) {
		uint64_t address = scan->start + rest.position;
		uint32_t word = cursor_u32(&rest);
		uint64_t base = pages[word >> 5 & 31], low = word >> 10 & 0xfff;
		int64_t distance = (int64_t)((int32_t)(word << 8) >> 13) * 4 + (word >> 29 & 3);

		if ((word & 0x9f000000) == 0x90000000)
			pages[word & 31] = (address & ~UINT64_C(0xfff)) + distance * 4096;
		else if ((word & 0x9f000000) == 0x10000000)
			TRY(consider(scan, address + distance));
		else if ((word & 0xffc00000) == 0x91000000)
			TRY(consider(scan, base + low));
		else if ((word & 0xffc00000) == 0xf9400000 && base)
			TRY(consider_slot(scan, base + low * sizeof(uint64_t)));
	}
	return NULL;
}

struct error *ifunc_list_choices(struct image *image, const GElf_Sym *resolver,
				 address_list *choices)
{
	const struct scan scan = { image, resolver->st_value, choices };
	uint8_t code[MAX_RESOLVER_SIZE];
	size_t size = image_read(image, scan.start, code, MIN(resolver->st_size, sizeof(code)));

	if (image->arch == ARCH_X86)
		return scan_x86(&scan, code, size);
	return (image->arch == ARCH_ARM64 ? scan_arm64 : scan_x86_64)(&scan, code, size);
}
