#include "symbols/dwarf/call_sites.h"

#include <dwarf.h>

#include "symbols/dwarf/die.h"

struct call_attributes {
	unsigned return_address, callee, is_tail_call;
};

static const struct call_attributes standard_form = { DW_AT_call_return_pc, DW_AT_call_origin,
						      DW_AT_call_tail_call };
static const struct call_attributes gnu_form = { DW_AT_low_pc, DW_AT_abstract_origin,
						 DW_AT_GNU_tail_call };

struct search {
	struct dwarf_file *reader;
	const struct split_unit *split;
	uint64_t return_address;
	name_list *callees;
};

static bool is_sought(const struct search *search, Dwarf_Die *site,
		      const struct call_attributes *form)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr address;

	if (dwarf_hasattr(site, form->is_tail_call))
		return false;
	if (search->return_address == CALL_SITES_ALL)
		return true;
	if (!dwarf_attr(site, form->return_address, &attribute))
		return false;
	return (search->split ? split_address(search->split, &attribute, &address)
			      : dwarf_formaddr(&attribute, &address) == 0) &&
	       address == search->return_address;
}

static bool add_site(const struct search *search, Dwarf_Die die, const struct call_attributes *form)
{
	struct dwarf_file *reader = search->reader;
	const char *callee = NULL;

	if (!is_sought(search, &die, form))
		return true;
	if (dwarf_file_follow(&reader, &die, form->callee))
		callee = die_name(reader, die);
	return vector_push(search->callees, callee);
}

static bool add_sites(const struct search *search, Dwarf_Die *parent, int depth)
{
	bool has_memory = true;
	Dwarf_Die die;

	die_for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_call_site)
			has_memory &= add_site(search, die, &standard_form);
		else if (tag == DW_TAG_GNU_call_site)
			has_memory &= add_site(search, die, &gnu_form);
		else if ((tag == DW_TAG_inlined_subroutine || die_is_block(tag)) &&
			 depth < DIE_MAX_DEPTH)
			has_memory &= add_sites(search, &die, depth + 1);
	}
	return has_memory;
}

bool call_sites_list(struct dwarf_file *reader, const struct split_unit *split, Dwarf_Die *function,
		     uint64_t return_address, name_list *callees)
{
	return add_sites(&(struct search){ reader, split, return_address, callees }, function, 0);
}
