/*
 * A JIT compiler may announce a relocatable object as it was compiled, with only the addresses of
 * its sections filled in. Its CFI and DWARF then have gaps where the addresses of code belong.
 */
#pragma once

#include "modules/image.h"

/* The address of @symbol, whether its value counts from its section or is an address already. */
uint64_t relocation_symbol_address(const GElf_Sym *symbol, const GElf_Shdr *section);

/* If *@image, which is in memory, has such gaps, replaces it with a copy that has none. */
MUST_CHECK struct error *relocation_apply(struct image **image);
