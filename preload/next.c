/* dlsym() would allocate, and before glibc 2.34 it is in a library that may not be loaded. */
#include "preload/next.h"

#include <link.h>

#include "preload/sampling.h"

#pragma weak _r_debug
#pragma weak dl_iterate_phdr

#define VERSION_HIDDEN 0x8000

struct next next;

static const char *const names[NEXT_COUNT] = {
#define NEXT_NAME(name) #name,
	NEXT_FUNCTIONS(NEXT_NAME)
};

/* The dynamic symbols of a loaded file. */
struct tables {
	uintptr_t base;
	Elf64_Sym *symbols; /* only ours can be written */
	const char *names;
	const uint16_t *versions;
	const uint32_t *gnu_hash;
	const uint32_t *hash;
	bool is_ours;
};

struct search {
	struct tables ours; /* zeros until the search has come to this library */
	bool has_earlier_malloc;
};

static void read_dynamic(struct tables *tables, const Elf64_Dyn *entry)
{
	tables->is_ours = entry == _DYNAMIC;
	for (; entry->d_tag != DT_NULL; entry++) {
		/* glibc has added the base already, where it can write. Other loaders never do. */
		const uintptr_t value = entry->d_un.d_ptr;
		void *table = (void *)(value < tables->base ? tables->base + value : value);

		if (entry->d_tag == DT_SYMTAB)
			tables->symbols = table;
		else if (entry->d_tag == DT_STRTAB)
			tables->names = table;
		else if (entry->d_tag == DT_VERSYM)
			tables->versions = table;
		else if (entry->d_tag == DT_GNU_HASH)
			tables->gnu_hash = table;
		else if (entry->d_tag == DT_HASH)
			tables->hash = table;
	}
}

static bool is_definition(const struct tables *tables, uint32_t index, const char *name)
{
	const Elf64_Sym *symbol = &tables->symbols[index];
	const char *own = tables->names + symbol->st_name;

	while (*name && *name == *own)
		name++, own++;
	return *name == *own && symbol->st_shndx != SHN_UNDEF &&
	       !(tables->versions && tables->versions[index] & VERSION_HIDDEN);
}

/* These give the symbol's index, or 0. A chain of the GNU table ends at an odd word. */
static uint32_t find_by_gnu_hash(const struct tables *tables, const char *name)
{
	const uint32_t bucket_count = tables->gnu_hash[0], first = tables->gnu_hash[1];
	const uint32_t *buckets = tables->gnu_hash + 4 + 2 * (size_t)tables->gnu_hash[2];
	uint32_t hash = 5381;

	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (unsigned char)*letter;
	for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i; i++) {
		if (is_definition(tables, i, name))
			return i;
		if (buckets[bucket_count + i - first] & 1)
			break;
	}
	return 0;
}

static uint32_t find_by_hash(const struct tables *tables, const char *name)
{
	const uint32_t bucket_count = tables->hash[0], *buckets = tables->hash + 2;
	uint32_t hash = 0, index;

	for (const char *letter = name; *letter; letter++) {
		hash = (hash << 4) + (unsigned char)*letter;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	index = bucket_count ? buckets[hash % bucket_count] : 0;
	while (index && !is_definition(tables, index, name))
		index = buckets[bucket_count + index];
	return index;
}

static uint32_t find_index(const struct tables *tables, const char *name)
{
	if (tables->gnu_hash)
		return find_by_gnu_hash(tables, name);
	return tables->hash ? find_by_hash(tables, name) : 0;
}

static void *find(const struct tables *tables, const char *name)
{
	const uint32_t index = find_index(tables, name);
	void *address;

	if (!index)
		return NULL;
	address = (void *)(tables->base + tables->symbols[index].st_value);
	/* A resolver that is told of no hardware's features picks the plain implementation. */
	if (ELF64_ST_TYPE(tables->symbols[index].st_info) == STT_GNU_IFUNC)
		return ((void *(*)(uint64_t features))address)(0);
	return address;
}

/* Files come in the order in which the loader searches them. */
static void search_file(struct search *search, uintptr_t base, const Elf64_Dyn *dynamic)
{
	struct tables tables = { base };
	bool is_allocator;

	if (dynamic)
		read_dynamic(&tables, dynamic);
	if (!tables.symbols || !tables.names)
		return;
	is_allocator = !next.functions[NEXT_malloc].address && find(&tables, "malloc");
	if (!search->ours.is_ours) {
		if (tables.is_ours)
			search->ours = tables;
		else
			search->has_earlier_malloc |= is_allocator;
		return;
	}
	for (size_t i = 0; i < NEXT_COUNT; i++) {
		if (!next.functions[i].address)
			next.functions[i] =
				(struct next_function){ find(&tables, names[i]), is_allocator };
	}
}

static int search_by_headers(struct dl_phdr_info *file, size_t size, void *search)
{
	for (size_t i = 0; i < file->dlpi_phnum; i++) {
		if (file->dlpi_phdr[i].p_type == PT_DYNAMIC)
			search_file(search, file->dlpi_addr,
				    (void *)(file->dlpi_addr + file->dlpi_phdr[i].p_vaddr));
	}
	return 0;
}

/*
 * ThreadSanitizer replaces dl_iterate_phdr(), and allocates before that works. So this calls
 * nothing where the loader exports its list, as glibc's does.
 */
static void search_files(struct search *search)
{
	const struct link_map *file = &_r_debug ? _r_debug.r_map : NULL;

	if (!file && dl_iterate_phdr)
		dl_iterate_phdr(search_by_headers, search);
	for (; file; file = file->l_next)
		search_file(search, file->l_addr, file->l_ld);
}

/*
 * A library that is opened later may bring a function that the program lacks, such as an operator
 * new of its own. Ours would be bound in its place, so it loses its name.
 */
static void withdraw_those_without_next(const struct tables *ours)
{
	for (size_t i = 0; i < NEXT_COUNT; i++) {
		const uint32_t index = next.functions[i].address ? 0 : find_index(ours, names[i]);

		if (index)
			ours->symbols[index].st_name = 0;
	}
}

/* It is a constructor too, so that no library that is opened later can be taken for the next. */
__attribute__((constructor)) void next_find_all(void)
{
	struct search search = { 0 };

	if (next.is_known)
		return;
	search_files(&search);
	withdraw_those_without_next(&search.ours);
	next.is_known = true;
	sampling_start(search.has_earlier_malloc || !next.functions[NEXT_malloc].address);
}
