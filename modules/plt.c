#include "modules/plt.h"

#include "core/cursor.h"
#include "core/text.h"
#include "modules/arm_plt.h"

#define ARM64_BTI_C 0xd503245f
#define ARM64_BR_X17 0xd61f0220
#define ARM64_MAX_STUB_SIZE 24

/* What a stub's code says. */
struct jump {
	uint64_t start;
	uint64_t end;
	uint64_t slot;	     /* or 0 for the lazy half of a stub, which only has... */
	uint32_t lazy_index; /* ...an index in .rela.plt */
};

static bool decode_x86_64_at(const struct image *image, uint64_t start, struct jump *jump)
{
	uint8_t bytes[16];
	struct cursor code = cursor_over(bytes, image_read(image, start, bytes, sizeof(bytes)));
	bool has_landing_pad = cursor_accept_text(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	int32_t distance;

	*jump = (struct jump){ .start = start, .end = start + 16 };
	if (has_landing_pad && cursor_accept_text(&code, "\x68")) { /* push $index */
		jump->lazy_index = cursor_u32(&code);
		return !code.failed;
	}
	if (cursor_accept_text(&code, "\x41\xbb")) /* mold's mov $index, %r11d */
		cursor_u32(&code);
	cursor_accept_text(&code, "\xf2");	    /* bnd */
	if (!cursor_accept_text(&code, "\xff\x25")) /* jmp *slot(%rip) */
		return false;
	distance = (int32_t)cursor_u32(&code);
	jump->slot = start + code.position + distance;
	/* A stub takes 8 bytes if padding follows its jump, and at once the next stub. */
	if (code.position < 8 && !cursor_accept_text(&code, "\x68"))
		jump->end = start + 8;
	return !code.failed;
}

/* Position-independent code keeps the address of the GOT in ebx. */
static bool decode_x86_at(const struct image *image, uint64_t start, struct jump *jump)
{
	uint8_t bytes[16];
	struct cursor code = cursor_over(bytes, image_read(image, start, bytes, sizeof(bytes)));
	bool has_landing_pad = cursor_accept_text(&code, "\xf3\x0f\x1e\xfb"); /* endbr32 */
	uint32_t base = 0;

	*jump = (struct jump){ .start = start, .end = start + 16 };
	if (has_landing_pad && cursor_accept_text(&code, "\x68")) { /* push $offset */
		jump->lazy_index = cursor_u32(&code) / sizeof(Elf32_Rel);
		return !code.failed;
	}
	if (cursor_accept_text(&code, "\xb9")) /* mold's mov $offset, %ecx */
		cursor_u32(&code);
	if (cursor_accept_text(&code, "\xff\xa3")) /* jmp *offset(%ebx) */
		base = elf_tables_tag(elf_tables_dynamic(image), DT_PLTGOT);
	else if (!cursor_accept_text(&code, "\xff\x25")) /* jmp *slot */
		return false;
	jump->slot = (uint32_t)(base + cursor_u32(&code));
	if (code.position < 8 && !cursor_accept_text(&code, "\x68"))
		jump->end = start + 8;
	return !code.failed;
}

static bool decode_x86(const struct image *image, uint64_t address, struct jump *jump)
{
	__auto_type decode_at = image->arch == ARCH_X86 ? decode_x86_at : decode_x86_64_at;
	uint64_t start = address & ~UINT64_C(7);

	return (decode_at(image, start - 8, jump) && address < jump->end) ||
	       decode_at(image, start, jump);
}

/* [bti c;] adrp x16, page; ldr x17, [x16, offset]; up to two more; br x17. */
static bool decode_arm64_at(const struct image *image, uint64_t start, struct jump *jump)
{
	uint32_t words[ARM64_MAX_STUB_SIZE / 4] = { 0 };
	size_t next;
	uint32_t adrp, load;
	int32_t pages;

	image_read(image, start, words, sizeof(words));
	next = words[0] == ARM64_BTI_C;
	adrp = words[next];
	load = words[next + 1];
	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return false;
	pages = (int32_t)(((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3)) << 11) >> 11;
	*jump = (struct jump){ .start = start };
	jump->slot = ((start + 4 * next) & ~UINT64_C(0xfff)) + (int64_t)pages * 4096 +
		     (uint64_t)(load >> 10 & 0xfff) * 8;
	while (next < ARRAY_SIZE(words) && words[next] != ARM64_BR_X17)
		next++;
	jump->end = start + 4 * (next + 1);
	return next < ARRAY_SIZE(words);
}

static bool decode_arm64(const struct image *image, uint64_t address, struct jump *jump)
{
	for (int64_t back = ARM64_MAX_STUB_SIZE - 4; back >= 0; back -= 4) {
		if (decode_arm64_at(image, (address & ~UINT64_C(3)) - back, jump) &&
		    address < jump->end)
			return true;
	}
	return false;
}

static bool decode_arm(const struct image *image, uint64_t address, struct jump *jump)
{
	for (uint64_t back = 0; back < ARM_PLT_SIZE; back += ARM_WORD) {
		uint64_t start = address - address % ARM_WORD - back;
		uint8_t bytes[ARM_PLT_SIZE] = { 0 };
		struct arm_plt_stub stub;

		image_read(image, start, bytes, sizeof(bytes));
		if (arm_plt_decode(bytes, start, &stub) && address < stub.jump + ARM_WORD) {
			*jump = (struct jump){ start, stub.jump + ARM_WORD, stub.slot };
			return true;
		}
	}
	return false;
}

/* Elsewhere a function that only jumps to an import would pass for a stub. */
static bool may_be_in_table(const struct image *image, uint64_t address)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(image->elf, &names) || !elf_nextscn(image->elf, NULL))
		return true;
	while ((section = elf_nextscn(image->elf, section))) {
		const char *name;
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
		    address - header.sh_addr >= header.sh_size)
			continue;
		name = elf_strptr(image->elf, names, header.sh_name);
		return name && (text_starts_with(name, ".plt") || strcmp(name, ".iplt") == 0);
	}
	return false;
}

static const struct relocation_types {
	uint32_t indirect;
	uint32_t global;
} relocation_types[ARCH_COUNT] = {
	[ARCH_X86_64] = { R_X86_64_IRELATIVE, R_X86_64_GLOB_DAT },
	[ARCH_ARM64] = { R_AARCH64_IRELATIVE, R_AARCH64_GLOB_DAT },
	[ARCH_X86] = { R_386_IRELATIVE, R_386_GLOB_DAT },
	[ARCH_ARM] = { R_ARM_IRELATIVE, R_ARM_GLOB_DAT },
};

static bool is_indirect(const struct image *image, const GElf_Rela *relocation)
{
	return GELF_R_TYPE(relocation->r_info) == relocation_types[image->arch].indirect;
}

static struct error *add_relocations(struct plt *plt, const struct image *image, Elf_Data *data)
{
	GElf_Rela relocation;

	for (int i = 0; elf_tables_relocation(image, data, i, &relocation); i++) {
		if (data == plt->lazy_relocations || is_indirect(image, &relocation) ||
		    GELF_R_TYPE(relocation.r_info) == relocation_types[image->arch].global)
			TRY_ALLOC(vector_push(&plt->relocations, relocation));
	}
	return NULL;
}

static struct error *read_relocations(struct plt *plt, const struct image *image)
{
	plt->is_read = true;
	plt->lazy_relocations = elf_tables_plt_relocations(image);
	TRY(add_relocations(plt, image, plt->lazy_relocations));
	TRY(add_relocations(plt, image, elf_tables_other_relocations(image)));
	vector_sort(&plt->relocations, vector_compare_keys);
	return NULL;
}

static bool find_relocation(const struct plt *plt, const struct image *image,
			    const struct jump *jump, GElf_Rela *relocation)
{
	size_t rank = vector_rank(&plt->relocations, jump->slot);

	if (!jump->slot)
		return jump->lazy_index <= INT32_MAX &&
		       elf_tables_relocation(image, plt->lazy_relocations, (int)jump->lazy_index,
					     relocation);
	if (rank)
		*relocation = plt->relocations.items[rank - 1];
	return rank && relocation->r_offset == jump->slot;
}

struct error *plt_find(struct plt *plt, const struct image *image, uint64_t address,
		       struct plt_stub *stub)
{
	GElf_Rela relocation;
	struct jump jump;

	*stub = (struct plt_stub){ 0 };
	if (!may_be_in_table(image, address) ||
	    !((arch_64_bit(image->arch) == ARCH_X86_64 && decode_x86(image, address, &jump)) ||
	      (image->arch == ARCH_ARM && decode_arm(image, address, &jump)) ||
	      (image->arch == ARCH_ARM64 && decode_arm64(image, address, &jump))))
		return NULL;
	if (!plt->is_read)
		TRY(read_relocations(plt, image));
	if (find_relocation(plt, image, &jump, &relocation))
		*stub = (struct plt_stub){
			.start = jump.start,
			.end = jump.end,
			.symbol = GELF_R_SYM(relocation.r_info),
			.resolver = is_indirect(image, &relocation) ? relocation.r_addend : 0,
		};
	return NULL;
}
