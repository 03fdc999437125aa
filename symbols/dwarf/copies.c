#include "symbols/dwarf/copies.h"

#include "core/map.h"
#include "symbols/dwarf/debug_info.h"

/* Hundreds of units can have a copy of a short function, and each is slow to open. */
#define MAX_UNITS_OPENED 32

/*
 * gold also points the duplicates of an inline function at the one that it keeps. They all start on
 * one line, each in another unit, so this keeps the sequences of one unit for each line. Several
 * there are instances of a template.
 */
static struct error *keep_distinct(sequence_list *sequences)
{
	CLEANUP(map_deinit) struct map units = { 0 }; /* by line: the index plus one */
	size_t kept = 0;

	vector_for_each(found, sequences) {
		uint64_t first = map_get_number(&units, found->first_line);

		if (first && first != found->unit + 1)
			continue;
		TRY_ALLOC(map_set_number(&units, found->first_line, found->unit + 1));
		sequences->items[kept++] = *found;
	}
	sequences->count = kept;
	return NULL;
}

struct error *copies_count(struct image *image, uint64_t address, struct copy_counts *counts)
{
	CLEANUP(vector_deinit) sequence_list sequences = { 0 };

	TRY(debug_info_list_sequences(image, address, &sequences));
	counts->all = sequences.count;
	TRY(keep_distinct(&sequences));
	counts->distinct = sequences.count;
	return NULL;
}

/* Opens the unit of sequence @index. Gives NULL if the sequence before it had the same. */
static struct error *open_next(struct image *image, const sequence_list *sequences, size_t index,
			       struct unit **unit)
{
	*unit = NULL;
	if (index && sequences->items[index].unit == sequences->items[index - 1].unit)
		return NULL;
	return debug_info_open_unit(image, sequences->items[index].unit, unit);
}

struct error *copies_list_names(struct image *image, uint64_t address, name_list *names)
{
	CLEANUP(vector_deinit) sequence_list sequences = { 0 };
	struct unit_copy kept;
	struct unit *unit;

	TRY(debug_info_find_copy(image, address, &kept));
	TRY(debug_info_list_sequences(image, address, &sequences));
	/* A static function has no duplicates: in another unit its line is another instance's. */
	if (!unit_is_static(&kept))
		TRY(keep_distinct(&sequences));
	for (size_t i = 0, opened = 0; i < sequences.count && opened < MAX_UNITS_OPENED; i++) {
		TRY(open_next(image, &sequences, i, &unit));
		opened += unit != NULL;
		if (unit)
			TRY(unit_list_names(unit, address, names));
	}
	return NULL;
}

struct error *copies_find(struct image *image, uint64_t start, const char *symbol,
			  struct unit_copy *copy)
{
	CLEANUP(vector_deinit) sequence_list sequences = { 0 };
	struct unit *unit;

	*copy = (struct unit_copy){ 0 };
	TRY(debug_info_open_unit_at(image, start, &unit));
	if (unit)
		TRY(unit_find_copy(unit, start, symbol, copy));
	if (copy->unit || (unit && unit_has_merged(unit, symbol)))
		return NULL;
	TRY(debug_info_list_sequences(image, start, &sequences));
	for (size_t i = 0, opened = 0;
	     i < sequences.count && opened < MAX_UNITS_OPENED && !copy->unit; i++) {
		TRY(open_next(image, &sequences, i, &unit));
		opened += unit != NULL;
		if (unit)
			TRY(unit_find_copy(unit, start, symbol, copy));
	}
	return NULL;
}
