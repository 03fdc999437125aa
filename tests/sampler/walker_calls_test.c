#include "sampler/bpf/walker_calls.h"

#include <gelf.h>

#include "core/text.h"
#include "runtimes/python/walker.h"
#include "runtimes/ruby/walker.h"
#include "sampler/bpf/bpf_image.h"
#include "tests/support/unit.h"

BPF_EMBED(sampler);

/* A mask of the walkers that the sampler's object still calls, once it has been cut to @kept. */
static uint32_t called_walkers(uint32_t kept)
{
	const size_t size = (uintptr_t)sampler_object_end - (uintptr_t)sampler_object;
	OWNED(free) char *object = memcpy(malloc(size), sampler_object, size);
	Elf_Data *relocations = NULL, *symbols = NULL;
	uint32_t called = 0;
	GElf_Shdr header = { 0 };
	GElf_Rel relocation;
	GElf_Sym symbol;
	size_t names = 0;
	Elf *elf;

	walker_calls_cut(object, kept);
	elf_version(EV_CURRENT);
	elf = elf_memory(object, size);
	for (Elf_Scn *each = NULL; (each = elf_nextscn(elf, each));) {
		gelf_getshdr(each, &header);
		/* The first are those of .text, which has all functions but the programs. */
		if (header.sh_type == SHT_REL && !relocations)
			relocations = elf_getdata(each, NULL);
		if (header.sh_type == SHT_SYMTAB) {
			symbols = elf_getdata(each, NULL);
			names = header.sh_link;
		}
	}
	for (int i = 0; gelf_getrel(relocations, i, &relocation); i++) {
		const char *name;

		gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol);
		name = elf_strptr(elf, names, symbol.st_name);
		if (text_starts_with(name, "walker_entry_"))
			called |= BIT(strtoul(name + strlen("walker_entry_"), NULL, 10));
	}
	elf_end(elf);
	return called;
}

TEST(only_the_walkers_that_are_on_are_called)
{
	const uint32_t two = BIT(PYTHON_LANGUAGE) | BIT(RUBY_LANGUAGE);

	ck_assert_uint_eq(called_walkers(two), two);
	ck_assert_uint_eq(called_walkers(0), 0);
}
