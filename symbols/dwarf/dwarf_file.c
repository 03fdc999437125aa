#include "symbols/dwarf/dwarf_file.h"

#include <assert.h>
#include <dwarf.h>

#define MAX_UNIT_HEADER_SIZE 64
#define MAX_ROOT_SIZE (4 * KIB)
#define NAME_SIZE 24

/* How many times its own size a file's type units may inflate to, all together. */
#define MAX_TYPES_RATIO 256

/* Beyond one for each byte of the sections that can hold them. */
#define SPARE_RANGES 65536

static const char *const section_names[DEBUG_SECTION_COUNT] = {
	[DEBUG_INFO] = ".debug_info",
	[DEBUG_LINE] = ".debug_line",
	[DEBUG_ABBREV] = ".debug_abbrev",
	[DEBUG_STR] = ".debug_str",
	[DEBUG_STR_OFFSETS] = ".debug_str_offsets",
	[DEBUG_LINE_STR] = ".debug_line_str",
	[DEBUG_ADDR] = ".debug_addr",
	[DEBUG_RANGES] = ".debug_ranges",
	[DEBUG_RNGLISTS] = ".debug_rnglists",
};

static_assert(DEBUG_SECTION_COUNT <= MEMORY_ELF_MAX_SECTIONS, "a header must hold them all");

static bool is_one_type_unit(struct section *section)
{
	struct cursor cursor = section_cursor(section);
	size_t offset_size;
	uint64_t length;

	if (!section_need(section, 0, MAX_UNIT_HEADER_SIZE))
		return false;
	length = dwarf_file_length(&cursor, &offset_size);
	return length == cursor_left(&cursor) && cursor_u16(&cursor) >= 5 &&
	       cursor_u8(&cursor) == DW_UT_split_type;
}

/*
 * With -fdebug-types-section and DWARF 5, gcc gives each type unit a section of the same name as
 * that of the code's unit. Moves @found on to the latter.
 */
static struct error *pass_type_units(const struct image *image, const char *name, Elf_Scn **found)
{
	uint64_t passed = 0;

	for (Elf_Scn *next; *found && (next = section_next(image, name, *found)); *found = next) {
		CLEANUP(section_deinit) struct section section = { 0 };

		TRY(section_open(image, *found, &section));
		passed += section.size;
		if (passed / MAX_TYPES_RATIO > image->file_size || !is_one_type_unit(&section))
			break;
	}
	return NULL;
}

struct error *debug_sections_open(struct debug_sections *sections, const struct image *image,
				  bool is_split, size_t reader_count)
{
	for (int i = 0; i < DEBUG_SECTION_COUNT; i++) {
		char name[NAME_SIZE];
		Elf_Scn *found;

		snprintf(name, sizeof(name), "%s%s", section_names[i], is_split ? ".dwo" : "");
		found = section_find(image, name);
		if (is_split && i == DEBUG_INFO)
			TRY(pass_type_units(image, name, &found));
		TRY(section_open(image, found, &sections->all[i]));
	}
	TRY(memory_elf_init(&sections->block, reader_count, sections->all, DEBUG_SECTION_COUNT));
	for (int i = 0; i < DEBUG_SECTION_COUNT; i++) {
		if (i != DEBUG_INFO && i != DEBUG_LINE)
			section_need_all(&sections->all[i]);
	}
	return NULL;
}

void debug_sections_deinit(struct debug_sections *sections)
{
	for (int i = 0; i < DEBUG_SECTION_COUNT; i++)
		section_deinit(&sections->all[i]);
	memory_elf_deinit(&sections->block);
}

struct error *dwarf_file_begin(struct dwarf_file *reader, const struct memory_elf *block,
			       size_t number, struct section parts[DEBUG_SECTION_COUNT])
{
	struct section shown[DEBUG_SECTION_COUNT];

	reader->info = &parts[DEBUG_INFO];
	reader->line = &parts[DEBUG_LINE];
	reader->ranges_left = SPARE_RANGES + reader->info->size + parts[DEBUG_RANGES].size +
			      parts[DEBUG_RNGLISTS].size;
	memcpy(shown, parts, sizeof(shown));
	/*
	 * libdw refuses a file of strings alone, which dwz makes when nothing else is shared. One
	 * byte is too few to be taken for a unit.
	 */
	if (!reader->info->size)
		shown[DEBUG_INFO] = (struct section){ block->bytes + block->size - 1, 1 };
	reader->elf = memory_elf_begin(block, number, section_names, shown, DEBUG_SECTION_COUNT);
	TRY_ALLOC(reader->elf);
	errno = 0;
	reader->dwarf = dwarf_begin_elf(reader->elf, DWARF_C_READ, NULL);
	TRY_ALLOC_IN_LIBRARY(reader->dwarf);
	return NULL;
}

void dwarf_file_deinit(struct dwarf_file *reader)
{
	dwarf_end(reader->dwarf);
	elf_end(reader->elf);
	vector_deinit(&reader->units);
	*reader = (struct dwarf_file){ 0 };
}

/* libdw also goes through the header of every unit that comes before the one it is asked for. */
struct unit_extent *dwarf_file_unit_at(struct dwarf_file *reader, uint64_t offset)
{
	size_t count = reader->units.count;
	uint64_t next = count ? reader->units.items[count - 1].end : 0;

	if (!reader->dwarf || offset >= reader->info->size)
		return NULL;
	while (next <= offset) {
		struct unit_extent unit = { .offset = next };
		size_t header_size;

		if (!section_need(reader->info, next, MAX_UNIT_HEADER_SIZE) ||
		    dwarf_nextcu(reader->dwarf, next, &unit.end, &header_size, NULL, NULL, NULL) ||
		    unit.end <= next + header_size)
			return NULL;
		unit.root = next + header_size;
		if (!vector_push(&reader->units, unit)) {
			reader->lacked_memory = true;
			return NULL;
		}
		next = unit.end;
	}
	return &reader->units.items[vector_rank(&reader->units, offset) - 1];
}

static bool find_die(struct dwarf_file *reader, uint64_t offset, Dwarf_Die *die)
{
	errno = 0;
	if (dwarf_offdie(reader->dwarf, offset, die))
		return true;
	reader->lacked_memory |= errno == ENOMEM;
	return false;
}

bool dwarf_file_peek(struct dwarf_file *reader, const struct unit_extent *unit, Dwarf_Die *root)
{
	return section_need(reader->info, unit->root, MIN(MAX_ROOT_SIZE, unit->end - unit->root)) &&
	       find_die(reader, unit->root, root);
}

bool dwarf_file_die(struct dwarf_file *reader, uint64_t offset, Dwarf_Die *die)
{
	struct unit_extent *unit = dwarf_file_unit_at(reader, offset);

	if (unit && !unit->is_read)
		unit->is_read = section_need(reader->info, unit->offset, unit->end - unit->offset);
	return unit && unit->is_read && find_die(reader, offset, die);
}

/* dwarf_attr() does not check that a value ends within its unit, but dwarf_formudata() does. */
uint64_t dwarf_file_offset(const Dwarf_Attribute *attribute)
{
	Dwarf_Attribute number = *attribute;
	uint8_t offset_size = 0;
	Dwarf_Word value;

	dwarf_cu_info(attribute->cu, NULL, NULL, NULL, NULL, NULL, NULL, &offset_size);
	if (attribute->form == DW_FORM_ref_sup4 || attribute->form == DW_FORM_ref_sup8)
		offset_size = attribute->form == DW_FORM_ref_sup8 ? 8 : 4;
	number.code = DW_AT_byte_size;
	number.form = offset_size == 8 ? DW_FORM_data8 : DW_FORM_data4;
	return dwarf_formudata(&number, &value) ? UINT64_MAX : value;
}

bool dwarf_file_follow(struct dwarf_file **reader, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	if (!dwarf_attr(die, name, &attribute))
		return false;
	switch (attribute.form) {
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
		*reader = (*reader)->alt;
		return *reader && dwarf_file_die(*reader, dwarf_file_offset(&attribute), die);
	case DW_FORM_ref_addr:
		return dwarf_file_die(*reader, dwarf_file_offset(&attribute), die);
	case DW_FORM_ref_sig8:
		return false;
	default:
		return dwarf_formref_die(&attribute, die);
	}
}

uint64_t dwarf_file_length(struct cursor *cursor, size_t *offset_size)
{
	uint32_t length = cursor_u32(cursor);

	*offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	return length == DWARF3_LENGTH_64_BIT ? cursor_u64(cursor) : length;
}
