#include "symbols/dwarf/split.h"

#include <dwarf.h>

#include "core/buffer.h"
#include "modules/search.h"
#include "symbols/dwarf/die.h"

/* In DWARF 5, section 7.3.5.3. GNU's version 2 has the same numbers, but no range lists. */
#define INDEX_HEADER_SIZE 16
#define MAX_COLUMNS 8

static struct section slice(const struct section *section, uint64_t offset, uint64_t size)
{
	if (offset >= section->size)
		return (struct section){ 0 };
	return (struct section){ section->bytes + offset, MIN(size, section->size - offset) };
}

/* The GNU extension to DWARF 4 has attributes of its own. */
bool split_is_skeleton(Dwarf_Die *root)
{
	return dwarf_hasattr(root, DW_AT_dwo_name) || dwarf_hasattr(root, DW_AT_GNU_dwo_name);
}

static uint64_t id_of(Dwarf_Die *root)
{
	uint64_t id = 0;

	dwarf_cu_info(root->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

/* Begins to read the unit's view, and tells whether the right half is there. */
static struct error *find_half(struct split_unit *unit, const struct debug_sections *sections,
			       size_t number, bool *is_found)
{
	const struct unit_extent *extent;

	TRY(dwarf_file_begin(&unit->reader, &sections->block, number, unit->view));
	for (uint64_t at = 0; !*is_found && (extent = dwarf_file_unit_at(&unit->reader, at));
	     at = extent->end)
		*is_found = dwarf_file_peek(&unit->reader, extent, &unit->root) &&
			    id_of(&unit->root) == unit->id;
	return NULL;
}

static void show(struct split_unit *unit, struct debug_sections *sections, enum debug_section which,
		 uint64_t offset, uint64_t size)
{
	if (section_need(&sections->all[which], offset, size))
		unit->view[which] = slice(&sections->all[which], offset, size);
}

static struct error *check_dwo(const struct image *candidate, void *context, bool *is_right)
{
	static const enum debug_section shown[] = { DEBUG_INFO, DEBUG_ABBREV, DEBUG_STR,
						    DEBUG_STR_OFFSETS, DEBUG_RNGLISTS };
	struct split_unit *unit = context;

	dwarf_file_deinit(&unit->reader);
	debug_sections_deinit(&unit->own);
	TRY(debug_sections_open(&unit->own, candidate, true, 1));
	memset(unit->view, 0, sizeof(unit->view));
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		show(unit, &unit->own, shown[i], 0, UINT64_MAX);
	return find_half(unit, &unit->own, 0, is_right);
}

/* All that is wanted of a .dwo file is read at once, so that thousands need not stay open. */
static struct error *try_dwo(struct split_unit *unit, Dwarf_Die *skeleton, const char *path,
			     bool *is_found)
{
	OWNED(image_release) struct image *file = NULL;
	const struct linked_file link = {
		.folder = die_string(skeleton, DW_AT_comp_dir),
		.path = path,
		.check = check_dwo,
		.context = unit,
	};

	TRY(search_linked_file(unit->files->module, unit->files->holder, &link, &file));
	*is_found = file;
	return NULL;
}

/* A package has no identity of its own: each unit's id is checked. */
static struct error *check_package(const struct image *candidate, void *context, bool *is_right)
{
	*is_right = section_find(candidate, ".debug_cu_index");
	return NULL;
}

/* Each row has a slot of 12 bytes, so the size of a damaged index bounds their number. */
static uint64_t count_rows(const struct section *index)
{
	return MIN(section_number(index, 8, 4), index->size / 12);
}

static struct error *open_package(struct split_files *files)
{
	CLEANUP(buffer_deinit) struct buffer path = { 0 };
	struct linked_file link = { .check = check_package };

	files->has_sought_package = true;
	buffer_printf(&path, "%s.dwp", files->module->path);
	link.path = buffer_string(&path);
	TRY_ALLOC(!path.failed);
	TRY(search_linked_file(files->module, files->holder, &link, &files->package));
	if (!files->package)
		return NULL;
	TRY(section_read(files->package, ".debug_cu_index", &files->index));
	return debug_sections_open(&files->packed, files->package, true, count_rows(&files->index));
}

/* The row of the package's index for @id, counting from 1; or 0. */
static uint64_t find_row(const struct section *index, uint64_t slots, uint64_t id)
{
	uint64_t mask = slots - 1, slot = id & mask, step = ((id >> 32) & mask) | 1;

	for (uint64_t tries = MIN(slots, index->size); tries--; slot = (slot + step) & mask) {
		uint64_t row = section_number(index, INDEX_HEADER_SIZE + 8 * slots + 4 * slot, 4);

		if (!row || section_number(index, INDEX_HEADER_SIZE + 8 * slot, 8) == id)
			return row;
	}
	return 0;
}

static struct error *try_package(struct split_unit *unit, struct split_files *files, bool *is_found)
{
	const struct section *index = &files->index;
	uint64_t columns = section_number(index, 4, 4), rows = count_rows(index);
	uint64_t slots = section_number(index, 12, 4), row = find_row(index, slots, unit->id);
	uint64_t table = INDEX_HEADER_SIZE + 12 * slots;

	if (!row || row > rows || columns > MAX_COLUMNS)
		return NULL;
	for (uint64_t column = 0; column < columns; column++) {
		uint64_t kind = section_number(index, table + 4 * column, 4);
		uint64_t offset = section_number(index, table + 4 * (row * columns + column), 4);
		uint64_t size =
			section_number(index, table + 4 * ((rows + row) * columns + column), 4);

		if (kind == DW_SECT_INFO)
			show(unit, &files->packed, DEBUG_INFO, offset, size);
		else if (kind == DW_SECT_ABBREV)
			show(unit, &files->packed, DEBUG_ABBREV, offset, size);
		else if (kind == DW_SECT_STR_OFFSETS)
			show(unit, &files->packed, DEBUG_STR_OFFSETS, offset, size);
		else if (kind == DW_SECT_RNGLISTS)
			show(unit, &files->packed, DEBUG_RNGLISTS, offset, size);
	}
	show(unit, &files->packed, DEBUG_STR, 0, UINT64_MAX);
	return find_half(unit, &files->packed, row - 1, is_found);
}

static void inherit(struct split_unit *unit, Dwarf_Die *skeleton)
{
	Dwarf_Attribute attribute;

	dwarf_cu_info(skeleton->cu, &unit->version, NULL, NULL, NULL, &unit->id,
		      &unit->address_size, NULL);
	dwarf_lowpc(skeleton, &unit->base_address);
	if (dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &attribute))
		unit->ranges_base = dwarf_file_offset(&attribute);
	if (dwarf_attr(skeleton, DW_AT_addr_base, &attribute) ||
	    dwarf_attr(skeleton, DW_AT_GNU_addr_base, &attribute))
		unit->addresses = slice(&unit->files->skeletons->all[DEBUG_ADDR],
					dwarf_file_offset(&attribute), UINT64_MAX);
}

struct error *split_open(struct split_files *files, Dwarf_Die *skeleton, struct split_unit **result)
{
	OWNED(split_free) struct split_unit *unit = calloc(1, sizeof(*unit));
	const char *path =
		die_string(skeleton, DW_AT_dwo_name) ?: die_string(skeleton, DW_AT_GNU_dwo_name);
	bool is_found = false;

	TRY_ALLOC(unit);
	unit->files = files;
	inherit(unit, skeleton);
	if (!files->has_sought_package)
		TRY(open_package(files));
	TRY(try_package(unit, files, &is_found));
	if (!is_found && path)
		TRY(try_dwo(unit, skeleton, path, &is_found));
	if (!is_found && path && !files->has_noted_absence) {
		files->has_noted_absence = true;
		notes_add(image_notes(files->module),
			  "inlined functions are missing from %s: cannot find its %s",
			  files->module->path, path);
	}
	*result = is_found ? TAKE(unit) : NULL;
	return NULL;
}

void split_free(struct split_unit *unit)
{
	if (!unit)
		return;
	dwarf_file_deinit(&unit->reader);
	debug_sections_deinit(&unit->own);
	free(unit);
}

void split_files_deinit(struct split_files *files)
{
	debug_sections_deinit(&files->packed);
	section_deinit(&files->index);
	image_release(files->package);
}

/* The value of @attribute, were its form the constant @form. */
static bool read_as(const Dwarf_Attribute *attribute, unsigned form, Dwarf_Word *value)
{
	Dwarf_Attribute number = { DW_AT_byte_size, form, attribute->valp, attribute->cu };

	return dwarf_formudata(&number, value) == 0;
}

static bool read_address_index(const Dwarf_Attribute *attribute, Dwarf_Word *index)
{
	switch (attribute->form) {
	case DW_FORM_addrx:
	case DW_FORM_GNU_addr_index:
		return read_as(attribute, DW_FORM_udata, index);
	case DW_FORM_addrx1:
		return read_as(attribute, DW_FORM_data1, index);
	case DW_FORM_addrx2:
		return read_as(attribute, DW_FORM_data2, index);
	case DW_FORM_addrx3:
		if (!read_as(attribute, DW_FORM_data4, index))
			return false;
		*index &= 0xffffff;
		return true;
	case DW_FORM_addrx4:
		return read_as(attribute, DW_FORM_data4, index);
	default:
		return false;
	}
}

/* Gives 0, which no code has, if there is none. */
static uint64_t address_at(const struct split_unit *unit, uint64_t index)
{
	if (unit->address_size != 4 && unit->address_size != 8)
		return 0;
	return section_number(&unit->addresses, index * unit->address_size, unit->address_size);
}

bool split_address(const struct split_unit *unit, Dwarf_Attribute *attribute, uint64_t *address)
{
	Dwarf_Word index;

	if (!unit || !attribute || !read_address_index(attribute, &index))
		return dwarf_formaddr(attribute, address) == 0;
	*address = address_at(unit, index);
	return true;
}

bool split_single_range(const struct split_unit *unit, Dwarf_Die *die, uint64_t *start,
			uint64_t *end)
{
	Dwarf_Attribute attribute;
	Dwarf_Word size;

	if (!split_address(unit, dwarf_attr(die, DW_AT_low_pc, &attribute), start) ||
	    !dwarf_attr(die, DW_AT_high_pc, &attribute))
		return false;
	if (split_address(unit, &attribute, end))
		return true;
	if (dwarf_formudata(&attribute, &size))
		return false;
	*end = *start + size;
	return true;
}

/* The table of offsets follows the header of .debug_rnglists, and they count from its start. */
static uint64_t offset_of_list(const struct section *lists, Dwarf_Attribute *attribute)
{
	struct cursor cursor = section_cursor(lists);
	size_t offset_size, table;
	Dwarf_Word index = 0;

	if (attribute->form != DW_FORM_rnglistx)
		return dwarf_file_offset(attribute);
	read_as(attribute, DW_FORM_udata, &index);
	dwarf_file_length(&cursor, &offset_size);
	table = cursor.position + 8;
	return table + section_number(lists, table + index * offset_size, offset_size);
}

struct split_ranges split_ranges_of(const struct split_unit *unit, Dwarf_Attribute *attribute)
{
	const struct section *lists = unit->version < 5 ? &unit->files->skeletons->all[DEBUG_RANGES]
							: &unit->view[DEBUG_RNGLISTS];
	struct split_ranges ranges = { unit, section_cursor(lists), unit->base_address };

	cursor_seek(&ranges.cursor, unit->ranges_base + offset_of_list(lists, attribute));
	ranges.cursor.failed |= unit->address_size != 4 && unit->address_size != 8;
	return ranges;
}

static uint64_t read_address(struct split_ranges *ranges, bool is_indexed)
{
	if (is_indexed)
		return address_at(ranges->unit, cursor_varint(&ranges->cursor));
	return cursor_uint(&ranges->cursor, ranges->unit->address_size);
}

/* An entry that only sets the base gives an empty range. */
static bool next_pair(struct split_ranges *ranges, uint64_t *start, uint64_t *end)
{
	uint64_t first = read_address(ranges, false), second = read_address(ranges, false);

	if (first == UINT64_MAX >> (64 - 8 * ranges->unit->address_size)) {
		ranges->base = second;
		return true;
	}
	*start = ranges->base + first;
	*end = ranges->base + second;
	return first || second;
}

static bool next_entry(struct split_ranges *ranges, uint64_t *start, uint64_t *end)
{
	uint8_t kind = cursor_u8(&ranges->cursor);

	switch (kind) {
	case DW_RLE_base_addressx:
	case DW_RLE_base_address:
		ranges->base = read_address(ranges, kind == DW_RLE_base_addressx);
		return true;
	case DW_RLE_startx_endx:
	case DW_RLE_start_end:
		*start = read_address(ranges, kind == DW_RLE_startx_endx);
		*end = read_address(ranges, kind == DW_RLE_startx_endx);
		return true;
	case DW_RLE_startx_length:
	case DW_RLE_start_length:
		*start = read_address(ranges, kind == DW_RLE_startx_length);
		*end = *start + cursor_varint(&ranges->cursor);
		return true;
	case DW_RLE_offset_pair:
		*start = ranges->base + cursor_varint(&ranges->cursor);
		*end = ranges->base + cursor_varint(&ranges->cursor);
		return true;
	default:
		return false;
	}
}

bool split_ranges_next(struct split_ranges *ranges, uint64_t *start, uint64_t *end)
{
	*start = *end = 0;
	if (ranges->cursor.failed)
		return false;
	return (ranges->unit->version < 5 ? next_pair : next_entry)(ranges, start, end) &&
	       !ranges->cursor.failed;
}
