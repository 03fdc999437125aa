/* The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's package runtime. */
#include "modules/pclntab.h"

#include "modules/elf_tables.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Offsets in a function's record. */
#define RECORD_NAME 4
#define RECORD_PCSP 16
#define RECORD_PCFILE 20
#define RECORD_PCLINE 24
#define RECORD_PCDATA_COUNT 28
#define RECORD_UNIT 32

/* Offsets from the funcID, which ends the record's fixed part. */
#define TAIL_FLAGS 1
#define TAIL_FUNCDATA_COUNT 3
#define TAIL_PCDATA 4

#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3

/* In words from the start of moduledata. */
#define MODULEDATA_TEXT 22
#define MODULEDATA_RODATA_1_27 42 /* that release moved it, and kept the table's magic */

/* What differs between the releases. */
struct layout {
	uint8_t record_tail;
	uint8_t call_size, call_name, call_parent_pc;
	uint8_t record_start_line, call_start_line; /* 0 if there is no such field */
	uint8_t moduledata_rodata; /* the word after it is the base of the funcdata */
};

static const struct layout layout_1_18 = { 36, 20, 12, 16, 0, 0, 37 };
static const struct layout layout_1_20 = { 40, 16, 4, 8, 36, 12, 39 };

struct pclntab {
	const struct image *image;
	struct section section;
	const struct layout *layout; /* NULL if the image has no table */
	uint8_t quantum;	     /* of instructions' addresses */
	uint8_t word_size;
	uint64_t function_count;
	uint64_t text;				       /* the address that entries count from */
	uint64_t funcdata;			       /* an address, or 0 if it is not known */
	uint64_t names, units, files, values, entries; /* positions in the section */
};

static uint32_t u32_at(const struct pclntab *table, uint64_t position)
{
	return section_number(&table->section, position, sizeof(uint32_t));
}

static const char *string_at(const struct pclntab *table, uint64_t position)
{
	struct cursor cursor = section_cursor_at(&table->section, position);
	const char *text = cursor_string(&cursor);

	return text[0] ? text : NULL;
}

/* Returns the layout if a table starts at @start. */
static const struct layout *read_header(struct pclntab *table, size_t start)
{
	uint64_t *positions[] = { &table->names, &table->units, &table->files, &table->values,
				  &table->entries };
	struct cursor cursor = section_cursor_at(&table->section, start);
	uint32_t magic = cursor_u32(&cursor);
	uint64_t last = start;

	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16(&cursor))
		return NULL;
	table->quantum = cursor_u8(&cursor);
	table->word_size = cursor_u8(&cursor);
	if (!table->quantum || (table->word_size != 4 && table->word_size != 8))
		return NULL;
	table->function_count = cursor_uint(&cursor, table->word_size);
	cursor_skip(&cursor, table->word_size); /* the count of files */
	table->text = cursor_uint(&cursor, table->word_size);
	for (size_t i = 0; i < ARRAY_SIZE(positions); i++) {
		*positions[i] = start + cursor_uint(&cursor, table->word_size);
		if (*positions[i] <= last || *positions[i] > cursor.size)
			return NULL;
		last = *positions[i];
	}
	if (table->function_count >= (cursor.size - last) / 8)
		return NULL;
	return magic == MAGIC_1_18 ? &layout_1_18 : &layout_1_20;
}

/* Gives 0 unless the field at @rodata is that one: no inlined frame is better than a wrong one. */
static uint64_t funcdata_after(const struct pclntab *table, const struct section *data,
			       size_t rodata)
{
	uint64_t start = section_number(data, rodata, table->word_size);
	uint64_t funcdata = section_number(data, rodata + table->word_size, table->word_size);

	return image_segment_at(table->image, start) && funcdata > start ? funcdata : 0;
}

/* moduledata has no symbol in a stripped program, but begins with two pointers into the table. */
static struct error *read_moduledata(struct pclntab *table, uint64_t header)
{
	const char *name = section_find(table->image, ".go.module") ? ".go.module" : ".noptrdata";
	CLEANUP(section_deinit) struct section data = { 0 };
	size_t word = table->word_size;

	TRY(section_read(table->image, name, &data));
	elf_tables_relocate(table->image, &data);
	for (size_t at = 0; at < data.size; at += word) {
		if (section_number(&data, at, word) != table->section.address + header ||
		    section_number(&data, at + word, word) != table->section.address + table->names)
			continue;
		if (!table->text)
			table->text = section_number(&data, at + MODULEDATA_TEXT * word, word);
		table->funcdata =
			funcdata_after(table, &data, at + MODULEDATA_RODATA_1_27 * word)
				?: funcdata_after(table, &data,
						  at + table->layout->moduledata_rodata * word);
		break;
	}
	return NULL;
}

static struct error *load(void *part, struct image *image)
{
	struct pclntab *table = part;
	/* A C linker merges the table of a position-independent program into the last of these. */
	static const char *const homes[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };

	table->image = image;
	if (!section_find(table->image, ".noptrdata"))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		TRY(section_read(table->image, homes[i], &table->section));
		for (size_t start = 0; start < table->section.size; start += 4) {
			table->layout = read_header(table, start);
			if (table->layout)
				return read_moduledata(table, start);
		}
		section_deinit(&table->section);
	}
	return NULL;
}

static void pclntab_deinit(void *part)
{
	struct pclntab *table = part;

	section_deinit(&table->section);
}

static const struct image_part_type part_type = { IMAGE_PCLNTAB, sizeof(struct pclntab), load,
						  pclntab_deinit };

struct error *pclntab_open(struct image *image, const struct pclntab **result)
{
	struct pclntab *table;

	TRY(image_load_part(image, &part_type, &table));
	*result = table->layout && table->text ? table : NULL;
	return NULL;
}

/* An entry is a function's start and its record's position. One more holds the last one's end. */
static uint64_t start_of(const struct pclntab *table, size_t index)
{
	return table->text + u32_at(table, table->entries + 8 * index);
}

bool pclntab_find(const struct pclntab *table, uint64_t address, struct pclntab_function *function)
{
	size_t low = 0, high = table->function_count, record, tail;

	if (address < start_of(table, low) || address >= start_of(table, high))
		return false;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (start_of(table, middle) <= address)
			low = middle;
		else
			high = middle;
	}
	record = table->entries + u32_at(table, table->entries + 8 * low + 4);
	tail = record + table->layout->record_tail;
	*function = (struct pclntab_function){
		.start = start_of(table, low),
		.end = start_of(table, high),
		.name = string_at(table, table->names + u32_at(table, record + RECORD_NAME)),
		.id = section_number(&table->section, tail, 1),
		.flags = section_number(&table->section, tail + TAIL_FLAGS, 1),
		.position = record,
	};
	return function->name;
}

/* The record's @field leads to pairs of a change of value and a length of code. -1 is no value. */
static int32_t value_at(const struct pclntab *table, const struct pclntab_function *function,
			size_t field, uint64_t address)
{
	uint32_t offset = u32_at(table, function->position + field), value = -1;
	struct cursor cursor = section_cursor_at(&table->section, table->values + offset);
	uint64_t end = function->start;

	while (offset && cursor_left(&cursor)) {
		int64_t change = cursor_zigzag(&cursor);

		if (!change && end != function->start)
			break;
		value += change;
		end += cursor_varint(&cursor) * table->quantum;
		if (address < end)
			return (int32_t)value;
	}
	return -1;
}

bool pclntab_stack_delta(const struct pclntab *table, const struct pclntab_function *function,
			 uint64_t address, int32_t *delta)
{
	*delta = value_at(table, function, RECORD_PCSP, address);
	return *delta >= 0;
}

static const char *file_at(const struct pclntab *table, const struct pclntab_function *function,
			   uint64_t address)
{
	int32_t index = value_at(table, function, RECORD_PCFILE, address);
	uint64_t unit = u32_at(table, function->position + RECORD_UNIT);

	if (index < 0)
		return NULL;
	return string_at(table, table->files + u32_at(table, table->units + 4 * (unit + index)));
}

static void find_inlined(const struct pclntab *table, const struct pclntab_function *function,
			 uint64_t address, struct pclntab_place *place)
{
	const struct layout *layout = table->layout;
	uint64_t pcdata_count = u32_at(table, function->position + RECORD_PCDATA_COUNT), tree;
	size_t tail = function->position + layout->record_tail;
	uint32_t call[5];
	int32_t index;

	if (!table->funcdata || pcdata_count <= PCDATA_INLINE_INDEX ||
	    section_number(&table->section, tail + TAIL_FUNCDATA_COUNT, 1) <= FUNCDATA_INLINE_TREE)
		return;
	index = value_at(table, function,
			 layout->record_tail + TAIL_PCDATA + 4 * PCDATA_INLINE_INDEX, address);
	tree = u32_at(table, tail + TAIL_PCDATA + 4 * (pcdata_count + FUNCDATA_INLINE_TREE));
	if (index < 0 || tree == UINT32_MAX ||
	    image_read(table->image, table->funcdata + tree + (uint64_t)index * layout->call_size,
		       call, layout->call_size) != layout->call_size)
		return;
	place->inlined = string_at(table, table->names + call[layout->call_name / 4]);
	place->call_address = function->start + call[layout->call_parent_pc / 4];
	if (layout->call_start_line)
		place->start_line = call[layout->call_start_line / 4];
}

struct pclntab_place pclntab_place(const struct pclntab *table,
				   const struct pclntab_function *function, uint64_t address)
{
	int32_t line = value_at(table, function, RECORD_PCLINE, address);
	struct pclntab_place place = { .file = file_at(table, function, address),
				       .line = MAX(line, 0) };

	if (table->layout->record_start_line)
		place.start_line =
			u32_at(table, function->position + table->layout->record_start_line);
	find_inlined(table, function, address, &place);
	return place;
}
