#include "sampler/probes/symbols.h"

#include "core/text.h"
#include "modules/debugdata.h"
#include "modules/elf_tables.h"
#include "modules/search.h"
#include "symbols/demangle.h"

#define VERSION_HIDDEN 0x8000

struct lookup {
	struct image *image;
	const char *name;
	symbol_list *current;
	symbol_list *old;
	struct suggestions *similar;
	struct buffer *demangled; /* NULL to compare the names as they are in the tables */
};

/* @name as it is to be compared, or NULL. */
static const char *spell(const struct lookup *lookup, const char *name)
{
	struct buffer *text = lookup->demangled;

	if (!text || !name)
		return name;
	text->size = 0;
	/* A cold part has the name of its function, and no call enters it. */
	if (strstr(name, ".cold") || !demangle(text, name))
		return NULL;
	if (text_starts_with(lookup->name, buffer_string(text)) &&
	    lookup->name[text->size] == '(') {
		text->size = 0;
		demangle_with_parameters(text, name);
	}
	return buffer_string(text);
}

/* In .symtab, "name@@V" is the current version and "name@V" an old one. */
static struct error *search_table(const struct lookup *lookup, struct elf_symbols table)
{
	size_t length = strlen(lookup->name);
	GElf_Versym version;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(table.symbols, i, &symbol); i++) {
		const char *name = spell(lookup, elf_tables_name(&table, &symbol));
		symbol_list *list = lookup->current;

		if (!name || symbol.st_shndx == SHN_UNDEF)
			continue;
		if (lookup->similar && probe_symbol_is_code(lookup->image, &symbol) &&
		    !strchr(name, '@'))
			suggestions_offer(lookup->similar, name);
		if (!text_starts_with(name, lookup->name) || (name[length] && name[length] != '@'))
			continue;
		if ((name[length] && name[length + 1] != '@') ||
		    (gelf_getversym(table.versions, i, &version) && (version & VERSION_HIDDEN)))
			list = lookup->old;
		TRY_ALLOC(vector_push(list, symbol));
	}
	return NULL;
}

static bool has_found(const struct lookup *lookup)
{
	return lookup->current->count || lookup->old->count;
}

static struct error *search_tables(const struct lookup *lookup)
{
	struct image *image = lookup->image, *other = NULL;

	TRY(search_table(lookup, elf_tables_dynsym(image)));
	TRY(search_table(lookup, elf_tables_symtab(image)));
	if (has_found(lookup))
		return NULL;
	TRY(search_debug_file(image, &other));
	if (!other || !elf_tables_has_section(other, SHT_SYMTAB))
		TRY(debugdata_open(image, &other));
	return other ? search_table(lookup, elf_tables_symtab(other)) : NULL;
}

struct error *probe_symbols_find(struct image *image, const char *name, symbol_list *symbols,
				 struct suggestions *similar)
{
	CLEANUP(vector_deinit) symbol_list old = { 0 };
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	struct lookup lookup = { image, name, symbols, &old, similar };

	TRY(search_tables(&lookup));
	lookup.demangled = &text;
	if (!has_found(&lookup))
		TRY(search_tables(&lookup));
	TRY_ALLOC(!text.failed);
	if (symbols->count)
		return NULL;
	vector_for_each(symbol, &old)
		TRY_ALLOC(vector_push(symbols, *symbol));
	return NULL;
}

struct error *probe_symbol_list_entries(struct image *image, const GElf_Sym *symbol,
					address_list *entries)
{
	if (GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		return ifunc_list_choices(image, symbol, entries);
	TRY_ALLOC(vector_push(entries, symbol->st_value));
	return NULL;
}

struct error *probe_symbols_find_exported(struct image *image, const char *name,
					  address_list *entries)
{
	CLEANUP(vector_deinit) symbol_list symbols = { 0 };

	TRY(search_table(&(struct lookup){ image, name, &symbols, &symbols },
			 elf_tables_dynsym(image)));
	vector_for_each(symbol, &symbols) {
		if (probe_symbol_is_code(image, symbol))
			TRY(probe_symbol_list_entries(image, symbol, entries));
	}
	return NULL;
}
