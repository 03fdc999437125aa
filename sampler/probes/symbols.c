#include "sampler/probes/symbols.h"

#include "core/text.h"
#include "modules/debugdata.h"
#include "modules/elf_tables.h"
#include "modules/search.h"

#define VERSION_HIDDEN 0x8000

struct lookup {
	struct image *image;
	const char *name;
	symbol_list *current;
	symbol_list *old;
	struct near_names *near;
};

/* In .symtab, "name@@V" is the current version and "name@V" an old one. */
static struct error *search_table(const struct lookup *lookup, struct elf_symbols table)
{
	size_t length = strlen(lookup->name);
	GElf_Versym version;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(table.symbols, i, &symbol); i++) {
		const char *name = elf_tables_name(&table, &symbol);
		symbol_list *list = lookup->current;

		if (!name || symbol.st_shndx == SHN_UNDEF)
			continue;
		if (lookup->near && probe_symbol_is_code(lookup->image, &symbol) &&
		    !strchr(name, '@'))
			near_names_offer(lookup->near, name);
		if (!text_starts_with(name, lookup->name) || (name[length] && name[length] != '@'))
			continue;
		if ((name[length] && name[length + 1] != '@') ||
		    (gelf_getversym(table.versions, i, &version) && (version & VERSION_HIDDEN)))
			list = lookup->old;
		TRY_ALLOC(vector_push(list, symbol));
	}
	return NULL;
}

struct error *probe_symbols_find(struct image *image, const char *name, symbol_list *symbols,
				 struct near_names *near)
{
	CLEANUP(vector_deinit) symbol_list old = { 0 };
	const struct lookup lookup = { image, name, symbols, &old, near };
	struct image *other = NULL;

	TRY(search_table(&lookup, elf_tables_dynsym(image)));
	TRY(search_table(&lookup, elf_tables_symtab(image)));
	if (!symbols->count && !old.count) {
		TRY(search_debug_file(image, &other));
		if (!other || !elf_tables_has_section(other, SHT_SYMTAB))
			TRY(debugdata_open(image, &other));
	}
	if (other)
		TRY(search_table(&lookup, elf_tables_symtab(other)));
	if (symbols->count)
		return NULL;
	vector_for_each(symbol, &old)
		TRY_ALLOC(vector_push(symbols, *symbol));
	return NULL;
}
