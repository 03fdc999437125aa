#include "symbols/places.h"

#include "modules/pclntab.h"
#include "symbols/dwarf/debug_info.h"

struct error *places_exist(struct image *image, bool *exist)
{
	const struct pclntab *table;
	struct image *holder;

	TRY(pclntab_open(image, &table));
	TRY(debug_info_holder(image, &holder));
	*exist = table || holder;
	return NULL;
}

static void find_in_go(const struct pclntab *table, const struct pclntab_function *function,
		       uint64_t address, struct places *places)
{
	struct pclntab_place place;

	do {
		place = pclntab_place(table, function, address);
		address = place.call_address;
		if (places->count == PLACES_MAX_COUNT - 1)
			place.inlined = NULL;
		places->items[places->count++] = (struct place){ .inlined = place.inlined,
								 .file = place.file,
								 .line = place.line,
								 .start_line = place.start_line };
	} while (place.inlined);
}

/* Go's own table says what its DWARF does, for less work. */
struct error *places_find(struct image *image, uint64_t address, struct places *places)
{
	struct pclntab_function function;
	const struct pclntab *table;

	places->count = 0;
	TRY(pclntab_open(image, &table));
	if (!table || !pclntab_find(table, address, &function))
		return debug_info_find(image, address, places);
	find_in_go(table, &function, address, places);
	return NULL;
}
