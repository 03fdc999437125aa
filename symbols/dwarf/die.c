#include "symbols/dwarf/die.h"

#include <ctype.h>
#include <dwarf.h>

#include "core/text.h"

/* Bounds the work on a hostile file. */
#define MAX_REFERENCES 16

bool die_is_block(int tag)
{
	return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

const char *die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? otherwise : number;
}

/* Moves to the DIE that holds what @die leaves out. */
static bool follow(struct dwarf_file **reader, Dwarf_Die *die)
{
	return dwarf_file_follow(reader, die,
				 dwarf_hasattr(die, DW_AT_abstract_origin) ? DW_AT_abstract_origin
									   : DW_AT_specification);
}

static bool is_mangled(const char *name)
{
	return name[0] == '_' &&
	       (name[1] == 'Z' || name[1] == 'R' || (name[1] == 'D' && isdigit((uint8_t)name[2])));
}

/*
 * A mangled name is the better one, because it says which class a function is in. In C a linkage
 * name is only an assembler's label, such as glibc's "__GI_" ones.
 */
const char *die_name(struct dwarf_file *reader, Dwarf_Die die)
{
	const char *name = NULL;

	for (int i = 0; i < MAX_REFERENCES; i++) {
		const char *linkage = die_string(&die, DW_AT_linkage_name)
					      ?: die_string(&die, DW_AT_MIPS_linkage_name);

		if (linkage && is_mangled(linkage))
			return linkage;
		if (!name)
			name = die_string(&die, DW_AT_name);
		if (!follow(&reader, &die))
			break;
	}
	return name;
}

/* Compilers add suffixes such as ".cold" and ".isra.0". */
static bool is_same_but_for_suffix(const char *name, const char *symbol)
{
	return text_starts_with(symbol, name) && strchr(".", symbol[strlen(name)]);
}

/* gcc declares a constructor as C4, and gives it the symbols C1 and C2. Destructors have D. */
static bool is_other_variant(const char *name, const char *symbol)
{
	size_t at = 0;

	while (name[at] && name[at] == symbol[at])
		at++;
	return at && (name[at - 1] == 'C' || name[at - 1] == 'D') && isdigit((uint8_t)name[at]) &&
	       isdigit((uint8_t)symbol[at]) &&
	       is_same_but_for_suffix(name + at + 1, symbol + at + 1);
}

/* gcc gives a C++ function that is not exported only its plain name. Mangled, "scan" is "4scan". */
static bool is_mangled_within(const char *name, const char *symbol)
{
	int length = (int)strcspn(name, "<");
	char piece[256];

	return snprintf(piece, sizeof(piece), "%d%.*s", length, length, name) <
		       (int)sizeof(piece) &&
	       strstr(symbol, piece);
}

enum name_fit die_name_fit(const char *name, const char *symbol)
{
	if (!name)
		return FIT_NONE;
	if (is_same_but_for_suffix(name, symbol))
		return FIT_EXACT;
	if (!is_mangled(symbol))
		return FIT_NONE;
	return (is_mangled(name) ? is_other_variant : is_mangled_within)(name, symbol) ? FIT_LIKELY
										       : FIT_NONE;
}

/* Moves @die to the first that has the attribute @name: a definition before its declaration. */
static bool find_attribute(struct dwarf_file *reader, Dwarf_Die *die, unsigned name)
{
	for (int i = 0; i < MAX_REFERENCES; i++) {
		if (dwarf_hasattr(die, name))
			return true;
		if (!follow(&reader, die))
			break;
	}
	return false;
}

bool die_is_external(struct dwarf_file *reader, Dwarf_Die die)
{
	return find_attribute(reader, &die, DW_AT_external);
}

uint32_t die_start_line(struct dwarf_file *reader, Dwarf_Die die)
{
	return find_attribute(reader, &die, DW_AT_decl_line) ? die_number(&die, DW_AT_decl_line, 0)
							     : 0;
}

uint64_t die_file(struct dwarf_file *reader, Dwarf_Die die)
{
	const Dwarf_CU *unit = die.cu;

	if (!find_attribute(reader, &die, DW_AT_decl_file) || die.cu != unit)
		return UINT64_MAX;
	return die_number(&die, DW_AT_decl_file, UINT64_MAX);
}
