#include "modules/variables.h"

#include "modules/debugdata.h"
#include "modules/elf_tables.h"
#include "modules/intervals.h"
#include "modules/search.h"

struct variables {
	struct intervals ranges; /* their values are indexes of names */
	VECTOR(const char *) names;
};

bool variables_may_be_at(const struct image *image, uint64_t address)
{
	vector_for_each(segment, &image->segments) {
		if (address - segment->address < segment->writable_size)
			return true;
	}
	return false;
}

static struct error *add_table(struct variables *variables, const struct image *image,
			       struct elf_symbols table)
{
	GElf_Sym symbol;

	if (image_has_changed(image))
		return NULL;
	for (int i = 0; gelf_getsym(table.symbols, i, &symbol); i++) {
		const char *name = elf_tables_name(&table, &symbol);

		if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF ||
		    symbol.st_shndx == SHN_ABS || !name || !*name)
			continue;
		TRY_ALLOC(intervals_add(&variables->ranges, symbol.st_value,
					symbol.st_value + symbol.st_size, variables->names.count) &&
			  vector_push(&variables->names, name));
	}
	return NULL;
}

/* Of the names of one variable the last is found, so the exported ones come last. */
static struct error *load(void *part, struct image *image)
{
	struct variables *variables = part;
	struct image *other = NULL;

	TRY(search_debug_file(image, &other));
	if (!other || !elf_tables_has_section(other, SHT_SYMTAB))
		TRY(debugdata_open(image, &other));
	if (other)
		TRY(add_table(variables, other, elf_tables_symtab(other)));
	TRY(add_table(variables, image, elf_tables_symtab(image)));
	TRY(add_table(variables, image, elf_tables_dynsym(image)));
	TRY_ALLOC(intervals_sort(&variables->ranges));
	return NULL;
}

static void variables_deinit(void *part)
{
	struct variables *variables = part;

	vector_deinit(&variables->ranges);
	vector_deinit(&variables->names);
}

static const struct image_part_type part_type = { IMAGE_VARIABLES, sizeof(struct variables), load,
						  variables_deinit };

struct error *variables_find(struct image *image, uint64_t address, struct variable *variable)
{
	const struct interval *range;
	struct variables *variables;

	*variable = (struct variable){ 0 };
	TRY(image_load_part(image, &part_type, &variables));
	range = intervals_find(&variables->ranges, address);
	if (!range)
		return NULL;
	variable->start = range->start;
	variable->name = variables->names.items[range->value];
	variable->name_length = strcspn(variable->name, "@");
	return NULL;
}
