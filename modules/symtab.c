#include "modules/symtab.h"

#include "modules/search.h"

struct entry {
	struct symtab_function function;
	uint8_t binding;
	bool has_size;
};

struct symtab {
	struct image_part part;
	VECTOR(struct entry) entries; /* sorted, one for each start */
};

static bool is_function(const GElf_Sym *symbol, const GElf_Shdr *section)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	return (section->sh_flags & SHF_EXECINSTR) &&
	       (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

static struct error *add_symbol(struct symtab *symtab, Elf *elf, size_t names,
				const GElf_Sym *symbol)
{
	struct entry entry = { .binding = GELF_ST_BIND(symbol->st_info),
			       .has_size = symbol->st_size };
	GElf_Shdr section;

	if (symbol->st_shndx == SHN_UNDEF ||
	    !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
	    !is_function(symbol, &section))
		return NULL;
	entry.function = (struct symtab_function){
		.start = symbol->st_value,
		.end = symbol->st_size ? symbol->st_value + symbol->st_size
				       : section.sh_addr + section.sh_size,
		.name = elf_strptr(elf, names, symbol->st_name),
	};
	if (entry.function.name && entry.function.name[0])
		TRY_ALLOC(vector_push(&symtab->entries, entry));
	return NULL;
}

static struct error *add_tables(struct symtab *symtab, Elf *elf)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section))) {
		GElf_Shdr header;
		GElf_Sym symbol;
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
			TRY(add_symbol(symtab, elf, header.sh_link, &symbol));
	}
	return NULL;
}

/* Of the names of one function, the one that its callers know comes first. */
static int compare_aliases(const struct entry *a, const struct entry *b)
{
	const char *a_name = a->function.name, *b_name = b->function.name;

	if (a->has_size != b->has_size)
		return b->has_size - a->has_size;
	if ((a->binding == STB_LOCAL) != (b->binding == STB_LOCAL))
		return a->binding == STB_LOCAL ? 1 : -1;
	if (strspn(a_name, "_") != strspn(b_name, "_"))
		return COMPARE(strspn(a_name, "_"), strspn(b_name, "_"));
	if (strlen(a_name) != strlen(b_name))
		return COMPARE(strlen(a_name), strlen(b_name));
	return strcmp(a_name, b_name);
}

/* Keeps one name for each function, and drops the labels inside functions. */
static void sort_and_merge(struct symtab *symtab)
{
	struct entry *last = NULL;

	vector_sort(&symtab->entries, vector_compare_keys);
	vector_for_each(entry, &symtab->entries) {
		if (last && last->function.start == entry->function.start) {
			if (compare_aliases(entry, last) < 0)
				*last = *entry;
		} else if (!last || entry->has_size || !last->has_size ||
			   entry->function.start >= last->function.end) {
			last = last ? last + 1 : symtab->entries.items;
			*last = *entry;
		}
	}
	symtab->entries.count = last ? last - symtab->entries.items + 1 : 0;
}

static void free_symtab(struct image_part *part)
{
	struct symtab *symtab = container_of(part, struct symtab, part);

	vector_deinit(&symtab->entries);
	free(symtab);
}

static struct error *load(struct image *image)
{
	struct symtab *symtab = calloc(1, sizeof(*symtab));
	struct image *debug_file = NULL;

	TRY_ALLOC(symtab);
	symtab->part.free = free_symtab;
	image->parts[IMAGE_SYMTAB] = &symtab->part;
	TRY(add_tables(symtab, image->elf));
	TRY(search_debug_file(image, &debug_file));
	if (debug_file)
		TRY(add_tables(symtab, debug_file->elf));
	sort_and_merge(symtab);
	return NULL;
}

struct error *symtab_find(struct image *image, uint64_t address,
			  const struct symtab_function **function)
{
	const struct symtab *symtab;
	size_t rank;

	if (!image->parts[IMAGE_SYMTAB])
		TRY(load(image));
	symtab = container_of(image->parts[IMAGE_SYMTAB], struct symtab, part);
	rank = vector_rank(&symtab->entries, address);
	*function = rank ? &symtab->entries.items[rank - 1].function : NULL;
	if (*function && address >= (*function)->end)
		*function = NULL;
	return NULL;
}
