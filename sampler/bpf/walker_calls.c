#include "sampler/bpf/walker_calls.h"

#include <elf.h>
#include <stdlib.h>

#include "core/text.h"

/* See bpf/walkers.bpf.h. The prefix is followed by the walker's number. */
#define ENTRY_PREFIX "walker_entry_"
#define STAND_IN "walkers_skip_gap_of"

struct relocations {
	Elf64_Rel *items;
	size_t count;
	const Elf64_Sym *symbols;
	const char *names;
};

static const char *target_of(const struct relocations *all, const Elf64_Rel *relocation)
{
	return all->names + all->symbols[ELF64_R_SYM(relocation->r_info)].st_name;
}

static bool is_off(const char *function, uint32_t walkers)
{
	return text_starts_with(function, ENTRY_PREFIX) &&
	       !(walkers & BIT(strtoul(function + strlen(ENTRY_PREFIX), NULL, 10)));
}

static void cut(const struct relocations *all, uint32_t walkers)
{
	const Elf64_Rel *stand_in = NULL;

	for (size_t i = 0; i < all->count && !stand_in; i++) {
		if (strcmp(target_of(all, &all->items[i]), STAND_IN) == 0)
			stand_in = &all->items[i];
	}
	for (size_t i = 0; i < all->count && stand_in; i++) {
		if (is_off(target_of(all, &all->items[i]), walkers))
			all->items[i].r_info = stand_in->r_info;
	}
}

void walker_calls_cut(void *object, uint32_t walkers)
{
	const Elf64_Ehdr *header = object;
	const Elf64_Shdr *sections = object + header->e_shoff;

	for (const Elf64_Shdr *each = sections; each < sections + header->e_shnum; each++) {
		const Elf64_Shdr *symbols = &sections[each->sh_link];

		if (each->sh_type == SHT_REL && sections[each->sh_info].sh_flags & SHF_EXECINSTR)
			cut(&(struct relocations){ object + each->sh_offset,
						   each->sh_size / sizeof(Elf64_Rel),
						   object + symbols->sh_offset,
						   object + sections[symbols->sh_link].sh_offset },
			    walkers);
	}
}
