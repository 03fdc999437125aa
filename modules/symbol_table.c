#include "modules/symbol_table.h"

/* To read one name takes about as long as to read this many more bytes into new memory. */
#define READ_COST 512

#define FEW_NAMES_SIZE (64 * KIB)
#define SHORT_NAME_SIZE 256
#define LONG_NAME_SIZE (4 * KIB)
#define SEARCH_SIZE (32 * KIB)

static size_t symbol_size(const struct symbol_table *table)
{
	return gelf_fsize(table->image->elf, ELF_T_SYM, 1, EV_CURRENT);
}

size_t symbol_table_count(const struct symbol_table *table)
{
	return table->places.symbols.size ? table->places.symbols.size / symbol_size(table) : 0;
}

/* Reads what @place has of these bytes, and returns how many that is. */
static size_t read_within(const struct symbol_table *table, struct elf_place place, uint64_t offset,
			  void *to, size_t size)
{
	if (offset >= place.size)
		return 0;
	return image_read_file(table->image, place.offset + offset, to,
			       MIN(size, place.size - offset));
}

/* Turns the Elf32_Sym that were read to the start of the batch into its own, from the last one. */
static void widen(struct symbol_batch *batch)
{
	for (size_t i = batch->count; i--;) {
		Elf32_Sym narrow;

		memcpy(&narrow, (uint8_t *)batch->symbols + i * sizeof(narrow), sizeof(narrow));
		batch->symbols[i] = (GElf_Sym){ narrow.st_name,	 narrow.st_info,  narrow.st_other,
						narrow.st_shndx, narrow.st_value, narrow.st_size };
	}
}

bool symbol_table_read(const struct symbol_table *table, uint64_t first, size_t count,
		       struct symbol_batch *batch)
{
	size_t size;

	if (first >= symbol_table_count(table))
		return false;
	size = symbol_size(table);
	batch->count = read_within(table, table->places.symbols, first * size, batch->symbols,
				   MIN(count, SYMBOL_BATCH_SIZE) * size) /
		       size;
	if (size == sizeof(Elf32_Sym))
		widen(batch);
	memset(batch->versions, 0, batch->count * sizeof(GElf_Versym));
	read_within(table, table->places.versions, first * sizeof(GElf_Versym), batch->versions,
		    batch->count * sizeof(GElf_Versym));
	return batch->count;
}

/* Leaves @name as it is if the name does not end within @size bytes. */
static struct error *read_one_name(struct symbol_table *table, uint32_t st_name, size_t size,
				   const char **name)
{
	char text[LONG_NAME_SIZE];
	size_t got = read_within(table, table->places.names, st_name, text, size);
	size_t length = strnlen(text, got);

	table->names_cost += READ_COST + size;
	if (length < got)
		TRY_ALLOC(*name = arena_string(&table->arena, text, length));
	return NULL;
}

static struct error *read_all_names(struct symbol_table *table)
{
	size_t size = table->places.names.size;
	OWNED(free) char *names = NULL;

	if (image_has_changed(table->image))
		return NULL;
	TRY_ALLOC(names = malloc(size));
	if (read_within(table, table->places.names, 0, names, size) == size && !names[size - 1])
		table->all_names = TAKE(names);
	return NULL;
}

/* Once single names have cost as much as all would have, all are read. */
struct error *symbol_table_name(struct symbol_table *table, uint32_t st_name, const char **name)
{
	*name = NULL;
	if (!symbol_table_has_name(table, st_name))
		return NULL;
	if (!table->all_names && table->names_cost + FEW_NAMES_SIZE < table->places.names.size) {
		TRY(read_one_name(table, st_name, SHORT_NAME_SIZE, name));
		if (!*name)
			TRY(read_one_name(table, st_name, LONG_NAME_SIZE, name));
	}
	if (!*name && !table->all_names)
		TRY(read_all_names(table));
	if (table->all_names)
		*name = table->all_names + st_name;
	return NULL;
}

/* Adds the offsets at which @name is, in their order. It can also be the end of a longer one. */
static struct error *search_names(const struct symbol_table *table, const char *name,
				  symbol_values *offsets)
{
	size_t size = strlen(name) + 1, got;
	char text[SEARCH_SIZE];

	for (uint64_t start = 0;
	     (got = read_within(table, table->places.names, start, text, sizeof(text))) >= size;
	     start += got - size + 1) {
		for (char *at = text; (at = memmem(at, text + got - at, name, size)); at += size)
			TRY_ALLOC(vector_push(offsets, start + (at - text)));
	}
	return NULL;
}

struct error *symbol_table_search(const struct symbol_table *table, const char *name,
				  symbol_values *values)
{
	CLEANUP(vector_deinit) symbol_values offsets = { 0 };
	struct symbol_batch batch;

	TRY(search_names(table, name, &offsets));
	for (size_t at = 0; offsets.count && symbol_table_read(table, at, SIZE_MAX, &batch);
	     at += batch.count) {
		for (GElf_Sym *each = batch.symbols; each < batch.symbols + batch.count; each++) {
			size_t rank = vector_rank(&offsets, each->st_name);

			if (rank && offsets.items[rank - 1] == each->st_name &&
			    each->st_shndx != SHN_UNDEF)
				TRY_ALLOC(vector_push(values, each->st_value));
		}
	}
	return NULL;
}

void symbol_table_deinit(struct symbol_table *table)
{
	arena_deinit(&table->arena);
	free(table->all_names);
}
