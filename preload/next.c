/* dlsym() would allocate, and before glibc 2.34 it is in a library that may not be loaded. */
#include "preload/next.h"

#include <link.h>

#include "preload/sampling.h"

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
	const Elf64_Sym *symbols;
	const char *names;
	const uint16_t *versions;
	const uint32_t *gnu_hash;
	const uint32_t *hash;
	bool is_ours;
};

struct search {
	struct next_function *found; /* for each of the names from @first to before @end */
	enum next_number first, end;
	bool is_past_ours;
	bool has_earlier_malloc;
};

static void read_dynamic(struct tables *tables, const Elf64_Dyn *entry)
{
	tables->is_ours = entry == _DYNAMIC;
	for (; entry->d_tag != DT_NULL; entry++) {
		/* glibc has added the base already, where it can write. Other loaders never do. */
		const uintptr_t value = entry->d_un.d_ptr;
		const void *table = (void *)(value < tables->base ? tables->base + value : value);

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

/* Not by strcmp(), which a sanitizer replaces with one that may allocate. */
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

static void *find(const struct tables *tables, const char *name)
{
	uint32_t index = 0;
	void *address;

	if (tables->gnu_hash)
		index = find_by_gnu_hash(tables, name);
	else if (tables->hash)
		index = find_by_hash(tables, name);
	if (!index)
		return NULL;
	address = (void *)(tables->base + tables->symbols[index].st_value);
	/* A resolver that is told of no hardware's features picks the plain implementation. */
	if (ELF64_ST_TYPE(tables->symbols[index].st_info) == STT_GNU_IFUNC)
		return ((void *(*)(uint64_t features))address)(0);
	return address;
}

/* Files come in the order in which the loader searches them. */
static int search_file(struct dl_phdr_info *file, size_t size, void *context)
{
	struct tables tables = { file->dlpi_addr };
	struct search *search = context;
	bool is_allocator;

	for (size_t i = 0; i < file->dlpi_phnum; i++) {
		if (file->dlpi_phdr[i].p_type == PT_DYNAMIC)
			read_dynamic(&tables, (void *)(tables.base + file->dlpi_phdr[i].p_vaddr));
	}
	if (!tables.symbols || !tables.names)
		return 0;
	is_allocator = !next.functions[NEXT_malloc].address && find(&tables, "malloc");
	if (!search->is_past_ours) {
		search->has_earlier_malloc |= is_allocator && !tables.is_ours;
		search->is_past_ours = tables.is_ours;
		return 0;
	}
	for (size_t i = 0; i < search->end - search->first; i++) {
		if (!search->found[i].address)
			search->found[i] =
				(struct next_function){ find(&tables, names[search->first + i]),
							is_allocator };
	}
	return 0;
}

/* It is a constructor too, so that no library that is opened later can be taken for the next. */
__attribute__((constructor)) void next_find_all(void)
{
	struct search search = { next.functions, 0, NEXT_COUNT };

	if (next.is_known)
		return;
	if (dl_iterate_phdr)
		dl_iterate_phdr(search_file, &search);
	next.is_known = true;
	sampling_start(search.has_earlier_malloc || !next.functions[NEXT_malloc].address);
}

void *next_find_late(enum next_number number)
{
	struct next_function found = { 0 };

	dl_iterate_phdr(search_file, &(struct search){ &found, number, number + 1 });
	return found.address;
}
