#include "sampler/heap/allocator_names.h"

#include "core/text.h"
#include "modules/elf_tables.h"

static const char *const prefixes[ALLOCATOR_FAMILY_COUNT] = {
	[ALLOCATOR_PLAIN] = "",	      [ALLOCATOR_JEMALLOC] = "je_",
	[ALLOCATOR_TCMALLOC] = "tc_", [ALLOCATOR_JEMALLOC_IN_RUST] = "_rjem_",
	[ALLOCATOR_MIMALLOC] = "mi_",
};

static const struct allocator_function functions[] = {
	{ "malloc", { .size = 1 } },
	{ "calloc", { .count = 1, .size = 2 } },
	{ "realloc", { .block = 1, .size = 2 } },
	{ "reallocarray", { .block = 1, .count = 2, .size = 3 } },
	{ "memalign", { .size = 2 } },
	{ "aligned_alloc", { .size = 2 } },
	{ "posix_memalign", { .block_place = 1, .size = 3 } },
	{ "valloc", { .size = 1 } },
	{ "pvalloc", { .size = 1 } },
	{ "free", { .block = 1 } },
	{ "free_sized", { .block = 1 } },
	{ "free_aligned_sized", { .block = 1 } },

	{ "mallocx", { .size = 1 }, true },
	{ "rallocx", { .block = 1, .size = 2 }, true },
	{ "dallocx", { .block = 1 }, true },
	{ "sdallocx", { .block = 1 }, true },
};

/* Other programs may well use these names without the prefix. */
static const struct allocator_function mimalloc_functions[] = {
	{ "zalloc", { .size = 1 }, true },
	{ "malloc_small", { .size = 1 }, true },
	{ "mallocn", { .count = 1, .size = 2 }, true },
	{ "malloc_aligned", { .size = 1 }, true },
	{ "zalloc_aligned", { .size = 1 }, true },
	{ "realloc_aligned", { .block = 1, .size = 2 }, true },
	{ "new", { .size = 1 }, true },
	{ "new_nothrow", { .size = 1 }, true },
	{ "new_aligned", { .size = 1 }, true },
	{ "new_aligned_nothrow", { .size = 1 }, true },
	{ "new_n", { .count = 1, .size = 2 }, true },
};

static const struct allocator_function new_operator = { "operator new", { .size = 1 } };
static const struct allocator_function delete_operator = { "operator delete", { .block = 1 } };

static bool take(const char **text, const char *word)
{
	if (!text_starts_with(*text, word))
		return false;
	*text += strlen(word);
	return true;
}

/* In the Itanium ABI, a size_t is "m" or "j". Other parameters than these make a placement form. */
static const struct allocator_function *find_operator(const char *rest)
{
	const bool is_new = take(&rest, "_Znw") || take(&rest, "_Zna");
	bool has_size;

	if (!is_new && !take(&rest, "_ZdlPv") && !take(&rest, "_ZdaPv"))
		return NULL;
	has_size = take(&rest, "m") || take(&rest, "j");
	take(&rest, "St11align_val_t");
	take(&rest, "RKSt9nothrow_t");
	if (*rest || (is_new && !has_size))
		return NULL;
	return is_new ? &new_operator : &delete_operator;
}

static const struct allocator_function *find_among(const struct allocator_function *table,
						   size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (table[i].name[0] == name[0] && strcmp(table[i].name, name) == 0)
			return &table[i];
	}
	return NULL;
}

const struct allocator_function *allocator_names_find(const char *symbol,
						      enum allocator_family *family)
{
	const struct allocator_function *function;

	*family = ALLOCATOR_PLAIN;
	if (text_starts_with(symbol, "_Z"))
		return find_operator(symbol);
	for (enum allocator_family each = ALLOCATOR_PLAIN + 1; each < ALLOCATOR_FAMILY_COUNT;
	     each++) {
		if (*family == ALLOCATOR_PLAIN && take(&symbol, prefixes[each]))
			*family = each;
	}
	function = find_among(functions, ARRAY_SIZE(functions), symbol);
	if (function || *family != ALLOCATOR_MIMALLOC)
		return function;
	return find_among(mimalloc_functions, ARRAY_SIZE(mimalloc_functions), symbol);
}

unsigned allocator_names_find_extensions(const struct image *image)
{
	const struct elf_symbols table = elf_tables_dynsym(image);
	unsigned found = 0;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(table.symbols, i, &symbol); i++) {
		const char *name = elf_tables_name(&table, &symbol);
		enum allocator_family family = ALLOCATOR_PLAIN;
		const struct allocator_function *function =
			name ? allocator_names_find(name, &family) : NULL;

		if (function && (function->is_extension || family != ALLOCATOR_PLAIN))
			found |= symbol.st_shndx == SHN_UNDEF ? ALLOCATOR_EXTENSIONS_IMPORTED
							      : ALLOCATOR_EXTENSIONS_EXPORTED;
	}
	return found;
}
