/* An image's symbols by name, from all the tables that it and its debug files have. */
#pragma once

#include "sampler/probes/ifunc.h"
#include "sampler/triggers/suggestions.h"

typedef VECTOR(GElf_Sym) symbol_list;

/*
 * Adds the symbols called @name, or else those that demangle to it, perhaps more than once. Those
 * of old versions count only if there is no other. @similar, unless it is NULL, is offered the name
 * of every function.
 */
MUST_CHECK struct error *probe_symbols_find(struct image *image, const char *name,
					    symbol_list *symbols, struct suggestions *similar);

/* Adds the addresses at which a function is entered. An IFUNC has one for each implementation. */
MUST_CHECK struct error *probe_symbol_list_entries(struct image *image, const GElf_Sym *symbol,
						   address_list *entries);

/* Adds those of each version of the function @name that other files can link to. */
MUST_CHECK struct error *probe_symbols_find_exported(struct image *image, const char *name,
						     address_list *entries);

static inline bool probe_symbol_is_code(const struct image *image, const GElf_Sym *symbol)
{
	const struct image_segment *segment = image_segment_at(image, symbol->st_value);
	int type = GELF_ST_TYPE(symbol->st_info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC) && segment && segment->is_code;
}
