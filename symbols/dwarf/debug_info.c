#include "symbols/dwarf/debug_info.h"

#include <dwarf.h>

#include "core/map.h"
#include "modules/search.h"
#include "symbols/dwarf/lines.h"

struct listed_unit {
	uint64_t offset;
	bool is_opened;
	struct unit *unit; /* or NULL */
};

struct debug_info {
	struct debug_sections sections, alt_sections;
	struct dwarf_file reader, alt_dwarf;
	struct image *alt_file;
	struct split_files split_files;

	VECTOR(struct listed_unit) units;
	struct map unit_numbers; /* from an offset to the index plus one */
	struct intervals ranges; /* their values are indexes of units */
	bool has_listed_all;

	sequence_list sequences;
	struct intervals sequence_ranges; /* their values are indexes of @sequences */
	bool has_read_sequences;
};

static bool has_debug_info(struct image *image)
{
	if (!image->has_sought_debug_info)
		image->has_debug_info = section_find(image, ".debug_info");
	image->has_sought_debug_info = true;
	return image->has_debug_info;
}

struct error *debug_info_holder(struct image *image, struct image **holder)
{
	*holder = image;
	if (!has_debug_info(image))
		TRY(search_debug_file(image, holder));
	if (*holder && !has_debug_info(*holder))
		*holder = NULL;
	return NULL;
}

static bool list_unit(struct debug_info *info, uint64_t offset, uint32_t *index)
{
	uint64_t number = map_get_number(&info->unit_numbers, offset);

	*index = number ? number - 1 : info->units.count;
	return number || (vector_push(&info->units, (struct listed_unit){ offset }) &&
			  map_set_number(&info->unit_numbers, offset, info->units.count));
}

/* DWARF 5, section 6.1.2. libdw's reader of this table would look into every unit. */
static bool add_arange_set(struct debug_info *info, struct cursor *table)
{
	size_t offset_size, set_start = table->position, size, header_size;
	uint64_t length = dwarf_file_length(table, &offset_size), offset;
	size_t length_size = table->position - set_start;
	struct cursor set = cursor_slice(table, length);
	uint32_t index;

	cursor_u16(&set);
	offset = cursor_uint(&set, offset_size);
	size = cursor_u8(&set);
	if (cursor_u8(&set) || (size != 4 && size != 8))
		return true;
	header_size = length_size + set.position;
	cursor_skip(&set, align_up(header_size, 2 * size) - header_size);
	if (!list_unit(info, offset, &index))
		return false;
	while (cursor_left(&set)) {
		uint64_t start = cursor_uint(&set, size), end = start + cursor_uint(&set, size);

		if (!dwarf_file_is_discarded(start) &&
		    !intervals_add(&info->ranges, start, end, index))
			return false;
	}
	return true;
}

static struct error *read_aranges(struct debug_info *info, const struct image *holder)
{
	CLEANUP(section_deinit) struct section section = { 0 };
	struct cursor table;

	TRY(section_read(holder, ".debug_aranges", &section));
	for (table = section_cursor(&section); cursor_left(&table);)
		TRY_ALLOC(add_arange_set(info, &table));
	TRY_ALLOC(intervals_sort(&info->ranges));
	return NULL;
}

/* clang writes no .debug_aranges, and one program can have units from several compilers. */
static struct error *list_other_units(struct debug_info *info)
{
	const struct unit_extent *extent;

	info->has_listed_all = true;
	for (uint64_t at = 0; (extent = dwarf_file_unit_at(&info->reader, at)); at = extent->end) {
		Dwarf_Die root;
		uint32_t index;

		if (!map_get_number(&info->unit_numbers, at) &&
		    dwarf_file_peek(&info->reader, extent, &root))
			TRY_ALLOC(
				list_unit(info, at, &index) &&
				unit_add_ranges(&info->ranges, &info->reader, NULL, &root, index));
	}
	TRY_ALLOC(intervals_sort(&info->ranges));
	return NULL;
}

/* .debug_sup, in DWARF 5, section 7.3.6: a version, a flag, a path and a checksum. */
static struct error *read_supplement(const struct image *image, struct section *section,
				     const char **path, struct build_id *checksum)
{
	struct cursor cursor;
	const void *bytes;
	uint64_t size;

	TRY(section_read(image, ".debug_sup", section));
	cursor = section_cursor(section);
	cursor_skip(&cursor, 3);
	*path = cursor_string(&cursor);
	size = cursor_varint(&cursor);
	bytes = cursor_bytes(&cursor, size);
	*checksum = bytes ? build_id_from(bytes, size) : (struct build_id){ 0 };
	return NULL;
}

static struct error *check_supplement(const struct image *candidate, void *expected, bool *is_right)
{
	CLEANUP(section_deinit) struct section section = { 0 };
	struct build_id checksum;
	const char *path;

	TRY(read_supplement(candidate, &section, &path, &checksum));
	*is_right = build_id_equal(&checksum, expected);
	return NULL;
}

/* dwz names its shared file in .gnu_debugaltlink, with a build id, or else in .debug_sup. */
static struct error *find_alt_file(struct debug_info *info, const struct image *image,
				   const struct image *holder)
{
	CLEANUP(section_deinit) struct section link = { 0 };
	struct build_id id;
	struct linked_file linked = { .check = check_supplement, .context = &id };

	TRY(section_read(holder, ".gnu_debugaltlink", &link));
	if (link.size) {
		struct cursor cursor = section_cursor(&link);

		linked.path = cursor_string(&cursor);
		id = build_id_from(link.bytes + cursor.position, cursor_left(&cursor));
		linked.build_id = &id;
	} else {
		TRY(read_supplement(holder, &link, &linked.path, &id));
	}
	if (!linked.path[0])
		return NULL;
	TRY(search_linked_file(image, holder, &linked, &info->alt_file));
	if (!info->alt_file)
		notes_add(image_notes(image),
			  "inlined functions are missing from %s: cannot find its %s", image->path,
			  linked.path);
	return NULL;
}

static struct error *begin_file(struct dwarf_file *reader, struct debug_sections *sections,
				const struct image *image)
{
	TRY(debug_sections_open(sections, image, false, 1));
	return dwarf_file_begin(reader, &sections->block, 0, sections->all);
}

static struct error *load(void *part, struct image *image)
{
	struct debug_info *info = part;
	struct image *holder;

	TRY(debug_info_holder(image, &holder));
	if (!holder)
		return NULL;
	if (image_has_changed(holder)) {
		notes_add(image_notes(image),
			  "%s was overwritten, and its source lines are not used", holder->path);
		return NULL;
	}
	info->split_files = (struct split_files){ image, holder, &info->sections };
	TRY(begin_file(&info->reader, &info->sections, holder));
	TRY(find_alt_file(info, image, holder));
	if (info->alt_file && info->reader.dwarf) {
		TRY(begin_file(&info->alt_dwarf, &info->alt_sections, info->alt_file));
		info->reader.alt = &info->alt_dwarf;
		dwarf_setalt(info->reader.dwarf, info->alt_dwarf.dwarf);
	}
	return read_aranges(info, holder);
}

static void debug_info_deinit(void *part)
{
	struct debug_info *info = part;

	vector_for_each(listed, &info->units)
		unit_free(listed->unit);
	vector_deinit(&info->units);
	map_deinit(&info->unit_numbers);
	vector_deinit(&info->ranges);
	vector_deinit(&info->sequences);
	vector_deinit(&info->sequence_ranges);
	split_files_deinit(&info->split_files);
	dwarf_file_deinit(&info->reader);
	dwarf_file_deinit(&info->alt_dwarf);
	debug_sections_deinit(&info->sections);
	debug_sections_deinit(&info->alt_sections);
	image_release(info->alt_file);
}

/* Gives NULL if the unit cannot be read. */
static struct error *open_unit(struct debug_info *info, struct listed_unit *listed,
			       struct unit **unit)
{
	if (!listed->is_opened) {
		const struct unit_extent *extent =
			dwarf_file_unit_at(&info->reader, listed->offset);

		listed->is_opened = true;
		if (extent)
			TRY(unit_open(&info->reader, &info->split_files, extent->root,
				      &listed->unit));
	}
	*unit = listed->unit;
	return NULL;
}

/* Each unit that uses an inline function may claim the one copy that was kept: the first unit's. */
static struct listed_unit *find_unit(const struct debug_info *info, uint64_t address)
{
	const struct interval *best = intervals_find(&info->ranges, address);

	while (best && best > info->ranges.items && best[-1].start == best->start &&
	       address < best[-1].end)
		best--;
	return best ? &info->units.items[best->value] : NULL;
}

static const struct image_part_type part_type = { IMAGE_DEBUG_INFO, sizeof(struct debug_info), load,
						  debug_info_deinit };

struct error *debug_info_open_unit_at(struct image *image, uint64_t address, struct unit **unit)
{
	struct listed_unit *listed;
	struct debug_info *info;

	*unit = NULL;
	TRY(image_load_part(image, &part_type, &info));
	if (!info->has_listed_all && !intervals_find(&info->ranges, address))
		TRY(list_other_units(info));
	listed = find_unit(info, address);
	if (listed)
		TRY(open_unit(info, listed, unit));
	TRY_ALLOC(!info->reader.lacked_memory && !info->alt_dwarf.lacked_memory);
	return NULL;
}

struct error *debug_info_find_copy(struct image *image, uint64_t address, struct unit_copy *copy)
{
	*copy = (struct unit_copy){ 0 };
	TRY(debug_info_open_unit_at(image, address, &copy->unit));
	return copy->unit ? unit_find_any_copy(copy->unit, address, copy) : NULL;
}

/* What was read while memory was short may have holes, so the next call starts afresh. */
struct error *debug_info_find(struct image *image, uint64_t address, struct places *places)
{
	struct unit_copy copy;
	struct error *error = debug_info_find_copy(image, address, &copy)
				      ?: unit_find_places(&copy, address, places);

	if (error && error->code == ENOMEM)
		image_free_part(image, IMAGE_DEBUG_INFO);
	return error;
}

struct error *debug_info_find_function(struct image *image, uint64_t address,
				       struct symtab_function *function)
{
	struct unit *unit;

	*function = (struct symtab_function){ 0 };
	TRY(debug_info_open_unit_at(image, address, &unit));
	return unit ? unit_find_function(unit, address, function) : NULL;
}

static struct error *add_sequences(struct debug_info *info, uint64_t unit_offset, Dwarf_Die *root)
{
	CLEANUP(lines_deinit) struct lines lines = { 0 };
	uint32_t unit;

	TRY_ALLOC(list_unit(info, unit_offset, &unit));
	TRY(lines_read(&lines, &info->reader, root, false));
	vector_for_each(sequence, &lines.sequences) {
		struct line_sequence found = { unit, lines_first_row(&lines, sequence)->line };

		TRY_ALLOC(intervals_add(&info->sequence_ranges, sequence->start, sequence->end,
					info->sequences.count) &&
			  vector_push(&info->sequences, found));
	}
	return NULL;
}

/* Units of types, and those that dwz makes, share the table of a unit that has code. */
static struct error *read_sequences(struct debug_info *info)
{
	CLEANUP(map_deinit) struct map tables = { 0 };
	const struct unit_extent *extent;
	uint64_t next;

	info->has_read_sequences = true;
	if (!info->has_listed_all)
		TRY(list_other_units(info));
	for (uint64_t at = 0; (extent = dwarf_file_unit_at(&info->reader, at)); at = next) {
		Dwarf_Attribute table;
		Dwarf_Die root;

		next = extent->end;
		if (!dwarf_file_peek(&info->reader, extent, &root) ||
		    (dwarf_tag(&root) != DW_TAG_compile_unit &&
		     dwarf_tag(&root) != DW_TAG_skeleton_unit) ||
		    !dwarf_attr(&root, DW_AT_stmt_list, &table) ||
		    map_get_number(&tables, dwarf_file_offset(&table)))
			continue;
		TRY_ALLOC(map_set_number(&tables, dwarf_file_offset(&table), true));
		TRY(add_sequences(info, at, &root));
	}
	TRY_ALLOC(intervals_sort(&info->sequence_ranges));
	return NULL;
}

struct error *debug_info_list_sequences(struct image *image, uint64_t address,
					sequence_list *sequences)
{
	struct debug_info *info;

	TRY(image_load_part(image, &part_type, &info));
	if (!info->has_read_sequences)
		TRY(read_sequences(info));
	intervals_for_each_at(range, &info->sequence_ranges, address)
		TRY_ALLOC(vector_push(sequences, info->sequences.items[range->value]));
	return NULL;
}

struct error *debug_info_open_unit(struct image *image, uint32_t index, struct unit **unit)
{
	struct debug_info *info;

	TRY(image_load_part(image, &part_type, &info));
	return open_unit(info, &info->units.items[index], unit);
}
