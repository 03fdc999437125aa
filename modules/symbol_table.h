/*
 * Reads a table of symbols without keeping it, and a name only when it is asked for. A profile
 * shows few of a large program's functions.
 */
#pragma once

#include "core/arena.h"
#include "modules/elf_tables.h"

#define SYMBOL_BATCH_SIZE 512

/* Set the first two members, and leave the rest zeros. All zeros is an empty one. */
struct symbol_table {
	const struct image *image;
	struct elf_symbol_places places;

	struct arena arena;  /* of the names that were read one by one */
	uint64_t names_cost; /* of that so far, in bytes that could have been read instead */
	char *all_names;     /* or NULL */
};

struct symbol_batch {
	size_t count;
	GElf_Sym symbols[SYMBOL_BATCH_SIZE];
	GElf_Versym versions[SYMBOL_BATCH_SIZE]; /* zeros if the table has none */
};

size_t symbol_table_count(const struct symbol_table *table);

/* Reads up to @count symbols from the index @first on. Returns false if it gets none. */
bool symbol_table_read(const struct symbol_table *table, uint64_t first, size_t count,
		       struct symbol_batch *batch);

static inline bool symbol_table_has_name(const struct symbol_table *table, uint32_t st_name)
{
	return st_name && st_name < table->places.names.size;
}

/* Gives NULL if there is no name, or the file has changed. The name lives as long as @table. */
MUST_CHECK struct error *symbol_table_name(struct symbol_table *table, uint32_t st_name,
					   const char **name);

typedef VECTOR(uint64_t) symbol_values;

/* Adds the value of each symbol that defines @name, which must be short. It keeps nothing. */
MUST_CHECK struct error *symbol_table_search(const struct symbol_table *table, const char *name,
					     symbol_values *values);

void symbol_table_deinit(struct symbol_table *table);
