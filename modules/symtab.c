#include "modules/symtab.h"

#include "core/arena.h"
#include "core/map.h"
#include "core/text.h"
#include "modules/debugdata.h"
#include "modules/intervals.h"
#include "modules/plt.h"
#include "modules/ranges.h"
#include "modules/search.h"
#include "modules/symbol_table.h"

/* A linker that folds identical code can give one function thousands of names. */
#define MAX_ALIASES 256

#define MAX_START_SIZE 128
#define THUMB_START_SIZE 48 /* glibc's, up to its last call */
#define VERSION_HIDDEN 0x8000

/* The last is that of the debug file, or of .gnu_debugdata. */
enum table {
	TABLE_DYNAMIC,
	TABLE_FULL,
	TABLE_ELSEWHERE,
	TABLE_COUNT
};

struct symtab {
	struct symbol_table tables[TABLE_COUNT];
	symtab_names entries;
	struct intervals sized;	  /* their values are indexes of entries */
	struct intervals unsized; /* these reach to the end of their section */
	struct plt plt;
	struct map functions; /* those that were asked for, by their start */
	struct arena arena;
	bool names_as_perf;
	bool imports_libc_start; /* so it begins in the C library's crt1.o */
	bool has_full_table;	 /* a .symtab, and not only what is exported */
};

/* Where the code that holds @symbol ends, or 0 if it is not in code. */
static uint64_t end_of_code(const struct image *image, const GElf_Sym *symbol)
{
	const struct image_segment *segment;
	GElf_Shdr section;

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return 0;
	if (gelf_getshdr(elf_getscn(image->elf, symbol->st_shndx), &section))
		return section.sh_flags & SHF_EXECINSTR ? section.sh_addr + section.sh_size : 0;
	segment = image_segment_at(image, symbol->st_value);
	return segment && segment->is_code ? segment->address + segment->size : 0;
}

/* Arm's "$a", "$t", "$x" and "$d" mark code and data, and ".L" starts an assembler's own label. */
static bool is_marker(const char *name)
{
	return !name || !name[0] || name[0] == '$' || text_starts_with(name, ".L");
}

/* Leaves the name NULL if the file has changed. */
static struct error *need_name(struct symtab *symtab, struct symtab_name *entry)
{
	if (entry->name)
		return NULL;
	return symbol_table_name(&symtab->tables[entry->table], entry->st_name, &entry->name);
}

static struct error *add_symbol(struct symtab *symtab, const GElf_Sym *symbol,
				struct symtab_name entry)
{
	const struct image *image = symtab->tables[entry.table].image;
	int type = GELF_ST_TYPE(symbol->st_info);
	uint64_t start = symbol->st_value, end;

	if (symbol->st_shndx == SHN_UNDEF && !symtab->imports_libc_start) {
		TRY(need_name(symtab, &entry));
		symtab->imports_libc_start = strcmp(entry.name ?: "", "__libc_start_main") == 0;
	}
	if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
		return NULL;
	end = end_of_code(image, symbol);
	if (end && type == STT_NOTYPE)
		TRY(need_name(symtab, &entry));
	if (!end || (type == STT_NOTYPE && is_marker(entry.name)))
		return NULL;
	/* The lowest bit says that a function is in Thumb code. */
	if (image->arch == ARCH_ARM && type != STT_NOTYPE && symbol->st_size)
		entry.mode = start & ARM_THUMB_BIT ? SYMTAB_MODE_THUMB : SYMTAB_MODE_ARM;
	if (image->arch == ARCH_ARM)
		start &= ~ARM_THUMB_BIT;
	if (symbol->st_size)
		end = start + symbol->st_size;
	TRY_ALLOC(intervals_add(symbol->st_size ? &symtab->sized : &symtab->unsized, start, end,
				symtab->entries.count));
	TRY_ALLOC(vector_push(&symtab->entries, entry));
	return NULL;
}

static struct error *add_table(struct symtab *symtab, enum table which, const struct image *image)
{
	struct symbol_table *table = &symtab->tables[which];
	struct symbol_batch batch;
	size_t count;

	table->image = image;
	table->places = which == TABLE_DYNAMIC ? elf_tables_locate_dynsym(image)
					       : elf_tables_locate_symtab(image);
	count = symbol_table_count(table);
	TRY_ALLOC(vector_reserve(&symtab->entries, symtab->entries.count + count) &&
		  vector_reserve(&symtab->sized, symtab->sized.count + count));
	for (size_t at = 0; symbol_table_read(table, at, count, &batch); at += batch.count) {
		for (size_t i = 0; i < batch.count; i++) {
			const struct symtab_name entry = {
				.binding = GELF_ST_BIND(batch.symbols[i].st_info),
				.is_old_version = batch.versions[i] & VERSION_HIDDEN,
				.table = which,
				.st_name = batch.symbols[i].st_name,
			};

			if (symbol_table_has_name(table, entry.st_name))
				TRY(add_symbol(symtab, &batch.symbols[i], entry));
		}
	}
	return NULL;
}

static struct error *load(void *part, struct image *image)
{
	struct symtab *symtab = part;
	struct image *other = NULL;

	symtab->names_as_perf = image->search && image->search->names_as_perf;
	TRY(add_table(symtab, TABLE_DYNAMIC, image));
	TRY(add_table(symtab, TABLE_FULL, image));
	TRY(search_debug_file(image, &other));
	if (!other || !elf_tables_has_section(other, SHT_SYMTAB))
		TRY(debugdata_open(image, &other));
	if (other)
		TRY(add_table(symtab, TABLE_ELSEWHERE, other));
	symtab->has_full_table = elf_tables_has_section(image, SHT_SYMTAB) ||
				 (other && elf_tables_has_section(other, SHT_SYMTAB));
	TRY_ALLOC(intervals_sort(&symtab->sized) && intervals_sort(&symtab->unsized));
	return NULL;
}

/* In .symtab, "name@@V" is the current version and "name@V" an old one. */
static bool is_old_version(const struct symtab_name *entry)
{
	const char *version = strchr(entry->name, '@');

	return entry->is_old_version || (version && version[1] != '@');
}

/* Of the names of one function, the one that its callers know comes first. */
static int compare_aliases(const void *left, const void *right)
{
	const struct symtab_name *a = left, *b = right;

	if ((a->binding == STB_LOCAL) != (b->binding == STB_LOCAL))
		return a->binding == STB_LOCAL ? 1 : -1;
	if (is_old_version(a) != is_old_version(b))
		return is_old_version(a) - is_old_version(b);
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if ((a->binding == STB_WEAK) != (b->binding == STB_WEAK))
		return a->binding == STB_WEAK ? 1 : -1;
	if (strcspn(a->name, "@") != strcspn(b->name, "@"))
		return COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"));
	return strcmp(a->name, b->name);
}

/* As perf's choose_best_symbol(), which prefers an internal name to a weak public one. */
static int compare_as_perf(const void *left, const void *right)
{
	const struct symtab_name *a = left, *b = right;

	if ((a->binding == STB_WEAK) != (b->binding == STB_WEAK))
		return a->binding == STB_WEAK ? 1 : -1;
	if ((a->binding == STB_GLOBAL) != (b->binding == STB_GLOBAL))
		return a->binding == STB_GLOBAL ? -1 : 1;
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if (strlen(a->name) != strlen(b->name))
		return COMPARE(strlen(b->name), strlen(a->name));
	return COMPARE(a, b);
}

/* The best of the symbols that start with @last, which is the last of them, and hold @address. */
static struct error *choose_alias(struct symtab *symtab, const struct intervals *all,
				  const struct interval *last, uint64_t address,
				  struct symtab_function *function)
{
	struct symtab_name *entries = symtab->entries.items;
	size_t count = MIN((size_t)(last - all->items) + 1, MAX_ALIASES);
	comparison_fn_t compare = symtab->names_as_perf ? compare_as_perf : compare_aliases;
	const struct interval *best = last;

	*function = (struct symtab_function){ 0 };
	for (size_t back = 0; back < count && (last - back)->start == last->start; back++) {
		const struct interval *alias = last - back;

		TRY(need_name(symtab, &entries[alias->value]));
		if (!entries[alias->value].name)
			return NULL;
		if (back && address < alias->end &&
		    compare(&entries[alias->value], &entries[best->value]) < 0)
			best = alias;
	}
	*function = (struct symtab_function){ best->start, best->end, entries[best->value].name,
					      .mode = entries[best->value].mode };
	return NULL;
}

static uint64_t next_start(const struct intervals *all, uint64_t address)
{
	size_t rank = vector_rank(all, address);

	return rank < all->count ? all->items[rank].start : UINT64_MAX;
}

/*
 * A symbol without a size ends at the next symbol, or where the CFI says that a function starts or
 * ends. One that is inside a function with a size is only a label.
 */
static struct error *find_unsized(struct symtab *symtab, struct image *image, uint64_t address,
				  struct symtab_function *function)
{
	size_t rank = vector_rank(&symtab->unsized, address);
	const struct interval *last = rank ? &symtab->unsized.items[rank - 1] : NULL;
	struct code_range range;
	uint64_t end;

	if (!last || intervals_find(&symtab->sized, last->start))
		return NULL;
	end = MIN(next_start(&symtab->sized, last->start), next_start(&symtab->unsized, address));
	if (address >= MIN(end, last->end))
		return NULL;
	TRY(ranges_find(image, last->start, &range));
	if (address >= range.end)
		return NULL;
	TRY(choose_alias(symtab, &symtab->unsized, last, address, function));
	function->end = MIN(MIN(end, range.end), function->end);
	function->is_label = true;
	return NULL;
}

static struct error *find_sized(struct symtab *symtab, uint64_t address,
				struct symtab_function *function)
{
	const struct interval *last = intervals_find(&symtab->sized, address);

	*function = (struct symtab_function){ 0 };
	return last ? choose_alias(symtab, &symtab->sized, last, address, function) : NULL;
}

static struct error *find_import(struct symtab *symtab, uint64_t index, const char **name)
{
	struct symbol_table *table = &symtab->tables[TABLE_DYNAMIC];
	struct symbol_batch batch;

	if (!symbol_table_read(table, index, 1, &batch))
		return NULL;
	return symbol_table_name(table, batch.symbols[0].st_name, name);
}

static struct error *find_stub(struct symtab *symtab, const struct image *image, uint64_t address,
			       struct symtab_function *function)
{
	struct symtab_function target = { 0 };
	struct plt_stub stub;

	TRY(plt_find(&symtab->plt, image, address, &stub));
	if (stub.resolver)
		TRY(find_sized(symtab, stub.resolver, &target));
	else if (stub.symbol)
		TRY(find_import(symtab, stub.symbol, &target.name));
	*function = (struct symtab_function){ stub.start, stub.end, target.name };
	return NULL;
}

/* Gives the lasting copy of @found, whose name loses its version and gains @suffix. */
static struct error *keep(struct symtab *symtab, struct symtab_function found, const char *suffix,
			  const struct symtab_function **result)
{
	const struct symtab_function *known = map_get(&symtab->functions, found.start);
	bool keeps_version =
		symtab->names_as_perf && !suffix[0] && !text_starts_with(found.name, "_Z");
	size_t length = strcspn(found.name, keeps_version ? "" : "@");

	*result = known;
	if (known && known->end == found.end)
		return NULL;
	if (found.name[length] || suffix[0]) {
		char *name = arena_alloc(&symtab->arena, length + strlen(suffix) + 1);

		TRY_ALLOC(name);
		memcpy(mempcpy(name, found.name, length), suffix, strlen(suffix) + 1);
		found.name = name;
	}
	*result = arena_copy(&symtab->arena, &found, sizeof(found));
	TRY_ALLOC(*result && map_set(&symtab->functions, found.start, *result));
	return NULL;
}

static void symtab_deinit(void *part)
{
	struct symtab *symtab = part;

	for (int i = 0; i < TABLE_COUNT; i++)
		symbol_table_deinit(&symtab->tables[i]);
	vector_deinit(&symtab->entries);
	vector_deinit(&symtab->sized);
	vector_deinit(&symtab->unsized);
	vector_deinit(&symtab->plt.relocations);
	map_deinit(&symtab->functions);
	arena_deinit(&symtab->arena);
}

static const struct image_part_type part_type = { IMAGE_SYMTAB, sizeof(struct symtab), load,
						  symtab_deinit };

/*
 * glibc's _start for Thumb has neither a size nor CFI. So in a stripped program nothing else keeps
 * it from reaching over the local functions that follow it.
 */
static void bound_thumb_start(const struct symtab *symtab, const struct image *image,
			      uint64_t address, struct symtab_function *function)
{
	uint64_t start = image->entry - ARM_THUMB_BIT;

	if (image->arch != ARCH_ARM || !(image->entry & ARM_THUMB_BIT) || symtab->has_full_table ||
	    !symtab->imports_libc_start || symtab->names_as_perf)
		return;
	if (address - start < THUMB_START_SIZE)
		*function = (struct symtab_function){ start, start + THUMB_START_SIZE, "_start" };
	else if (function->start == start)
		function->name = NULL;
}

/* Every C library calls the entry of such a program _start. With that, a root shows as one. */
static struct error *find_start(const struct symtab *symtab, struct image *image, uint64_t address,
				struct symtab_function *function)
{
	struct code_range range;

	if (!symtab->imports_libc_start || symtab->names_as_perf ||
	    address - image->entry >= MAX_START_SIZE)
		return NULL;
	TRY(ranges_find(image, address, &range));
	if (range.is_function && range.start == image->entry)
		*function = (struct symtab_function){ range.start, range.end, "_start" };
	return NULL;
}

struct error *symtab_find(struct image *image, uint64_t address,
			  const struct symtab_function **function)
{
	struct symtab_function found;
	struct symtab *symtab;

	*function = NULL;
	TRY(image_load_part(image, &part_type, &symtab));
	TRY(find_sized(symtab, address, &found));
	/* mold gives stubs symbols of its own, such as "name$plt" and "name$pltgot". */
	if (found.name && !strstr(found.name, "$plt"))
		return keep(symtab, found, "", function);
	TRY(find_stub(symtab, image, address, &found));
	if (found.name)
		return keep(symtab, found, "@plt", function);
	TRY(find_unsized(symtab, image, address, &found));
	bound_thumb_start(symtab, image, address, &found);
	if (!found.name)
		TRY(find_start(symtab, image, address, &found));
	return found.name ? keep(symtab, found, "", function) : NULL;
}

struct error *symtab_list_names(struct image *image, uint64_t start, symtab_names *names)
{
	struct symtab *symtab;

	TRY(image_load_part(image, &part_type, &symtab));
	for (size_t rank = vector_rank(&symtab->sized, start);
	     rank && symtab->sized.items[rank - 1].start == start; rank--) {
		struct symtab_name *entry =
			&symtab->entries.items[symtab->sized.items[rank - 1].value];

		TRY(need_name(symtab, entry));
		TRY_ALLOC(!entry->name || vector_push(names, *entry));
	}
	vector_sort(names, compare_aliases);
	vector_for_each(entry, names) {
		entry->is_old_version = is_old_version(entry);
		if (strchr(entry->name, '@'))
			entry->name = arena_string(&symtab->arena, entry->name,
						   strcspn(entry->name, "@"));
		TRY_ALLOC(entry->name);
	}
	return NULL;
}

struct error *symtab_is_stripped(struct image *image, bool *is_stripped)
{
	struct image *debug_file = NULL;

	TRY(search_debug_file(image, &debug_file));
	if (!image->has_sought_names)
		image->has_names = elf_tables_has_section(image, SHT_SYMTAB) ||
				   section_find(image, ".gnu_debugdata") ||
				   section_find(image, ".debug_info");
	image->has_sought_names = true;
	*is_stripped = !debug_file && !image->has_names;
	return NULL;
}

struct error *symtab_has_full_table(struct image *image, bool *has_full_table)
{
	struct symtab *symtab;

	TRY(image_load_part(image, &part_type, &symtab));
	*has_full_table = symtab->has_full_table;
	return NULL;
}
