#include "symbols/dwarf/reader.h"

#include <dwarf.h>

#define MAX_UNIT_HEADER_SIZE 64
#define MAX_ROOT_SIZE (4 * KIB)
#define NAME_SIZE 24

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

/* Section 0 is always empty, section 1 holds the names, and the debug sections follow. */
#define FIRST_DEBUG_SECTION 2

struct elf_headers {
	Elf64_Ehdr file;
	Elf64_Shdr sections[FIRST_DEBUG_SECTION + DEBUG_SECTION_COUNT];
	char names[FIRST_DEBUG_SECTION + DEBUG_SECTION_COUNT][NAME_SIZE];
};

struct error *debug_sections_open(struct debug_sections *sections, const struct image *image,
				  const char *suffix)
{
	for (int i = 0; i < DEBUG_SECTION_COUNT; i++) {
		char name[NAME_SIZE];

		snprintf(name, sizeof(name), "%s%s", section_names[i], suffix);
		if (i == DEBUG_INFO || i == DEBUG_LINE)
			TRY(section_open(image, name, &sections->all[i]));
		else
			TRY(section_read(image, name, &sections->all[i]));
	}
	return NULL;
}

void debug_sections_deinit(struct debug_sections *sections)
{
	for (int i = 0; i < DEBUG_SECTION_COUNT; i++)
		section_deinit(&sections->all[i]);
}

/* Each section is given the names as its contents, until libelf has made its Elf_Data. */
static void fill_headers(struct elf_headers *headers)
{
	headers->file = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_version = EV_CURRENT,
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shoff = offsetof(struct elf_headers, sections),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = ARRAY_SIZE(headers->sections),
		.e_shstrndx = 1,
	};
	for (size_t i = 1; i < ARRAY_SIZE(headers->sections); i++) {
		bool is_debug = i >= FIRST_DEBUG_SECTION;

		headers->sections[i] = (Elf64_Shdr){
			.sh_name = i * NAME_SIZE,
			.sh_type = is_debug ? SHT_PROGBITS : SHT_STRTAB,
			.sh_offset = offsetof(struct elf_headers, names),
			.sh_size = sizeof(headers->names),
		};
		if (is_debug)
			snprintf(headers->names[i], NAME_SIZE, "%s",
				 section_names[i - FIRST_DEBUG_SECTION]);
	}
}

struct error *reader_begin(struct reader *reader, struct debug_sections *sections)
{
	reader->info = &sections->all[DEBUG_INFO];
	reader->line = &sections->all[DEBUG_LINE];
	reader->ranges_left = SPARE_RANGES + reader->info->size + sections->all[DEBUG_RANGES].size +
			      sections->all[DEBUG_RNGLISTS].size;
	reader->headers = calloc(1, sizeof(*reader->headers));
	TRY_ALLOC(reader->headers);
	fill_headers(reader->headers);
	reader->elf = elf_memory((char *)reader->headers, sizeof(*reader->headers));
	TRY_ALLOC(reader->elf);
	for (int i = 0; i < DEBUG_SECTION_COUNT; i++) {
		Elf_Data *data =
			elf_getdata(elf_getscn(reader->elf, FIRST_DEBUG_SECTION + i), NULL);

		TRY_ALLOC(data);
		data->d_buf = sections->all[i].bytes;
		data->d_size = sections->all[i].size;
	}
	/* libdw refuses a file of strings alone, which dwz makes when nothing else is shared. */
	if (!reader->info->size) {
		Elf_Data *data = elf_getdata(
			elf_getscn(reader->elf, FIRST_DEBUG_SECTION + DEBUG_INFO), NULL);

		data->d_buf = reader->headers->names[0];
		data->d_size = 1;
	}
	reader->dwarf = dwarf_begin_elf(reader->elf, DWARF_C_READ, NULL);
	return NULL;
}

void reader_deinit(struct reader *reader)
{
	dwarf_end(reader->dwarf);
	elf_end(reader->elf);
	free(reader->headers);
	vector_deinit(&reader->units);
	*reader = (struct reader){ 0 };
}

/* libdw also goes through the header of every unit that comes before the one it is asked for. */
struct unit_extent *reader_unit_at(struct reader *reader, uint64_t offset)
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
		if (!vector_push(&reader->units, unit))
			return NULL;
		next = unit.end;
	}
	return &reader->units.items[vector_rank(&reader->units, offset) - 1];
}

bool reader_peek(struct reader *reader, const struct unit_extent *unit, Dwarf_Die *root)
{
	return section_need(reader->info, unit->root, MIN(MAX_ROOT_SIZE, unit->end - unit->root)) &&
	       dwarf_offdie(reader->dwarf, unit->root, root);
}

bool reader_die(struct reader *reader, uint64_t offset, Dwarf_Die *die)
{
	struct unit_extent *unit = reader_unit_at(reader, offset);

	if (unit && !unit->is_read)
		unit->is_read = section_need(reader->info, unit->offset, unit->end - unit->offset);
	return unit && unit->is_read && dwarf_offdie(reader->dwarf, offset, die);
}

/* dwarf_attr() does not check that a value ends within its unit, but dwarf_formudata() does. */
uint64_t reader_offset(const Dwarf_Attribute *attribute)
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

bool reader_follow(struct reader **reader, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	if (!dwarf_attr(die, name, &attribute))
		return false;
	switch (attribute.form) {
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
		*reader = (*reader)->alt;
		return *reader && reader_die(*reader, reader_offset(&attribute), die);
	case DW_FORM_ref_addr:
		return reader_die(*reader, reader_offset(&attribute), die);
	case DW_FORM_ref_sig8:
		return false;
	default:
		return dwarf_formref_die(&attribute, die);
	}
}

uint64_t reader_length(struct cursor *cursor, size_t *offset_size)
{
	uint32_t length = cursor_u32(cursor);

	*offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	return length == DWARF3_LENGTH_64_BIT ? cursor_u64(cursor) : length;
}
