#include "symbols/dwarf/unit.h"

#include <dwarf.h>

#include "core/text.h"
#include "symbols/dwarf/die.h"
#include "symbols/dwarf/lines.h"

#define NO_FUNCTION UINT32_MAX

/* In place of a return address, for a function whose addresses the linker has erased. */
#define ALL_CALLS 0

/* One inlined call. */
struct call {
	Dwarf_Die die;
	uint32_t caller; /* one more than its index, or 0 for the function itself */
	bool is_described;
	const char *name;
	const char *file;
	uint32_t line;
	uint32_t start_line; /* of the function that is called */
};

struct function {
	Dwarf_Die die;
	bool is_erased;	  /* the linker discarded it, or folded it into another */
	const char *name; /* NULL until it is needed */
	bool has_calls;
	uint32_t start_line;
	VECTOR(struct call) calls; /* each comes after its caller */
	struct intervals call_ranges;
};

struct unit {
	struct dwarf_file *reader; /* of its functions */
	struct split_unit *split;  /* or NULL */
	Dwarf_Die root;		   /* the one with the lines: of a split unit, the skeleton */
	struct lines lines;
	const char *folder;
	bool has_looked_deep;
	VECTOR(struct function) functions;
	struct intervals function_ranges;
};

static bool add_range(struct intervals *to, struct dwarf_file *reader, uint64_t start, uint64_t end,
		      uint32_t value)
{
	reader->ranges_left--;
	return dwarf_file_is_discarded(start) || intervals_add(to, start, end, value);
}

bool unit_add_ranges(struct intervals *to, struct dwarf_file *reader,
		     const struct split_unit *split, Dwarf_Die *die, uint32_t value)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;
	bool has_memory = true;

	if (split && dwarf_attr(die, DW_AT_ranges, &attribute)) {
		struct split_ranges ranges = split_ranges_of(split, &attribute);

		while (has_memory && reader->ranges_left &&
		       split_ranges_next(&ranges, &start, &end))
			has_memory = add_range(to, reader, start, end, value);
		return has_memory;
	}
	if (split)
		return !reader->ranges_left || !split_single_range(split, die, &start, &end) ||
		       add_range(to, reader, start, end, value);
	for (ptrdiff_t at = 0; has_memory && reader->ranges_left &&
			       (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		has_memory = add_range(to, reader, start, end, value);
	return has_memory;
}

static bool add_function(struct unit *unit, Dwarf_Die *die)
{
	size_t count = unit->function_ranges.count;

	if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
		return true;
	if (!unit_add_ranges(&unit->function_ranges, unit->reader, unit->split, die,
			     unit->functions.count))
		return false;
	return vector_push(&unit->functions,
			   (struct function){ *die, count == unit->function_ranges.count });
}

/* Types are most of a unit and seldom hold code, so only the second look goes into them. */
static bool add_functions(struct unit *unit, Dwarf_Die *parent, bool is_nested, int depth)
{
	Dwarf_Die die;

	die_for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);
		bool nests = is_nested || (tag != DW_TAG_namespace && tag != DW_TAG_module);

		if (tag == DW_TAG_subprogram && is_nested == unit->has_looked_deep &&
		    !add_function(unit, &die))
			return false;
		if ((!nests || unit->has_looked_deep) && depth < DIE_MAX_DEPTH &&
		    !add_functions(unit, &die, nests, depth + 1))
			return false;
	}
	return true;
}

static bool list_functions(struct unit *unit)
{
	return add_functions(unit, unit->split ? &unit->split->root : &unit->root, false, 0) &&
	       intervals_sort(&unit->function_ranges);
}

struct error *unit_open(struct dwarf_file *reader, struct split_files *files, uint64_t root,
			struct unit **result)
{
	OWNED(unit_free) struct unit *unit = calloc(1, sizeof(*unit));

	*result = NULL;
	TRY_ALLOC(unit);
	if (!dwarf_file_die(reader, root, &unit->root))
		return NULL;
	if (split_is_skeleton(&unit->root))
		TRY(split_open(files, &unit->root, &unit->split));
	unit->reader = unit->split ? &unit->split->reader : reader;
	unit->folder = die_string(&unit->root, DW_AT_comp_dir);
	TRY(lines_read(&unit->lines, reader, &unit->root, true));
	TRY_ALLOC(list_functions(unit));
	*result = TAKE(unit);
	return NULL;
}

void unit_free(struct unit *unit)
{
	if (!unit)
		return;
	vector_for_each(function, &unit->functions) {
		vector_deinit(&function->calls);
		vector_deinit(&function->call_ranges);
	}
	vector_deinit(&unit->functions);
	vector_deinit(&unit->function_ranges);
	lines_deinit(&unit->lines);
	split_free(unit->split);
	free(unit);
}

static bool add_calls(const struct unit *unit, struct function *function, Dwarf_Die *parent,
		      uint32_t caller, int depth)
{
	Dwarf_Die die;

	die_for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);
		uint32_t inner = caller;

		if (tag == DW_TAG_inlined_subroutine) {
			if (!unit_add_ranges(&function->call_ranges, unit->reader, unit->split,
					     &die, function->calls.count) ||
			    !vector_push(&function->calls, (struct call){ die, caller }))
				return false;
			inner = function->calls.count;
		} else if (!die_is_block(tag)) {
			continue;
		}
		if (depth < DIE_MAX_DEPTH && !add_calls(unit, function, &die, inner, depth + 1))
			return false;
	}
	return true;
}

static void describe(const struct unit *unit, struct call *call)
{
	call->is_described = true;
	call->start_line = die_start_line(unit->reader, call->die);
	call->name = die_name(unit->reader, call->die);
	call->file = lines_file(&unit->lines, die_number(&call->die, DW_AT_call_file, UINT64_MAX));
	call->line = die_number(&call->die, DW_AT_call_line, 0);
}

static struct error *look_deep(struct unit *unit)
{
	if (unit->has_looked_deep)
		return NULL;
	unit->has_looked_deep = true;
	TRY_ALLOC(list_functions(unit));
	return NULL;
}

static struct error *find_range(struct unit *unit, uint64_t address, const struct interval **range)
{
	if (!intervals_find(&unit->function_ranges, address))
		TRY(look_deep(unit));
	*range = intervals_find(&unit->function_ranges, address);
	return NULL;
}

static const char *function_name(struct unit *unit, uint32_t index)
{
	struct function *function = &unit->functions.items[index];

	if (!function->name)
		function->name = die_name(unit->reader, function->die);
	return function->name;
}

struct error *unit_find_function(struct unit *unit, uint64_t address,
				 struct symtab_function *function)
{
	const struct interval *range;

	TRY(find_range(unit, address, &range));
	if (range)
		*function = (struct symtab_function){ range->start, range->end,
						      function_name(unit, range->value) };
	return NULL;
}

struct error *unit_list_names(struct unit *unit, uint64_t address, name_list *names)
{
	TRY(look_deep(unit));
	intervals_for_each_at(range, &unit->function_ranges, address) {
		if (function_name(unit, range->value))
			TRY_ALLOC(vector_push(names, function_name(unit, range->value)));
	}
	return NULL;
}

struct error *unit_find_any_copy(struct unit *unit, uint64_t address, struct unit_copy *copy)
{
	const struct interval *range;

	TRY(find_range(unit, address, &range));
	*copy = (struct unit_copy){ unit, range ? range->value : NO_FUNCTION,
				    intervals_find(&unit->lines.sequences, address) };
	return NULL;
}

/* The function that fits a symbol best. */
struct best_fit {
	enum name_fit fit;
	uint32_t function; /* NO_FUNCTION if several fit equally well */
};

static void offer(struct best_fit *best, struct unit *unit, uint32_t function, const char *symbol)
{
	enum name_fit fit = die_name_fit(function_name(unit, function), symbol);

	if (fit > best->fit)
		*best = (struct best_fit){ fit, function };
	else if (fit == best->fit)
		best->function = NO_FUNCTION;
}

static const struct interval *find_sequence(const struct unit *unit, uint32_t function,
					    uint64_t start)
{
	const struct interval *only = intervals_find(&unit->lines.sequences, start);
	Dwarf_Die die = unit->functions.items[function].die;
	const char *file = lines_file(&unit->lines, die_file(unit->reader, die));

	if (file)
		return lines_find_sequence(&unit->lines, start, file,
					   die_start_line(unit->reader, die));
	return only && !intervals_outer(&unit->lines.sequences, only, start) ? only : NULL;
}

struct error *unit_find_copy(struct unit *unit, uint64_t start, const char *symbol,
			     struct unit_copy *copy)
{
	struct best_fit best = { FIT_NONE, NO_FUNCTION };
	bool looks_at_erased;

	TRY(look_deep(unit));
	intervals_for_each_at(range, &unit->function_ranges, start)
		offer(&best, unit, range->value, symbol);
	looks_at_erased = best.fit != FIT_EXACT;
	for (uint32_t i = 0; looks_at_erased && i < unit->functions.count; i++) {
		if (unit->functions.items[i].is_erased)
			offer(&best, unit, i, symbol);
	}
	if (best.function != NO_FUNCTION)
		*copy = (struct unit_copy){ unit, best.function,
					    find_sequence(unit, best.function, start) };
	return NULL;
}

/* What is only ever inlined has no code either, and if it is public, an alias may have its name. */
static bool is_defined_without_code(struct dwarf_file *reader, Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_subprogram && !dwarf_hasattr(die, DW_AT_declaration) &&
	       !dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges) &&
	       !(dwarf_hasattr(die, DW_AT_inline) && die_is_external(reader, *die));
}

static bool has_merged(const struct unit *unit, Dwarf_Die *parent, const char *symbol, int depth)
{
	Dwarf_Die die;

	die_for_each_child(&die, parent) {
		if (is_defined_without_code(unit->reader, &die) &&
		    die_name_fit(die_name(unit->reader, die), symbol))
			return true;
		if (dwarf_tag(&die) == DW_TAG_namespace && depth < DIE_MAX_DEPTH &&
		    has_merged(unit, &die, symbol, depth + 1))
			return true;
	}
	return false;
}

bool unit_has_merged(struct unit *unit, const char *symbol)
{
	Dwarf_Die *root = unit->split ? &unit->split->root : &unit->root;

	return text_starts_with(die_string(root, DW_AT_producer) ?: "", "GNU ") &&
	       has_merged(unit, root, symbol, 0);
}

static struct function *function_of(const struct unit_copy *copy)
{
	if (!copy->unit || copy->function == NO_FUNCTION)
		return NULL;
	return &copy->unit->functions.items[copy->function];
}

bool unit_is_static(const struct unit_copy *copy)
{
	const struct function *function = function_of(copy);

	return function && !die_is_external(copy->unit->reader, function->die);
}

/* A call site is in DWARF 5, section 3.4, or in the GNU extension that it came from. */
static bool add_callee(const struct unit *unit, Dwarf_Die site, uint64_t return_address,
		       name_list *callees)
{
	bool is_gnu = dwarf_tag(&site) == DW_TAG_GNU_call_site;
	struct dwarf_file *reader = unit->reader;
	const char *callee = NULL;
	Dwarf_Attribute attribute;
	uint64_t address;

	if (dwarf_hasattr(&site, is_gnu ? DW_AT_GNU_tail_call : DW_AT_call_tail_call))
		return true;
	if (return_address != ALL_CALLS &&
	    (!dwarf_attr(&site, is_gnu ? DW_AT_low_pc : DW_AT_call_return_pc, &attribute) ||
	     !split_address(unit->split, &attribute, &address) || address != return_address))
		return true;
	if (dwarf_file_follow(&reader, &site, is_gnu ? DW_AT_abstract_origin : DW_AT_call_origin))
		callee = die_name(reader, site);
	return vector_push(callees, callee);
}

static bool add_callees(const struct unit *unit, Dwarf_Die *parent, uint64_t return_address,
			name_list *callees, int depth)
{
	bool has_memory = true;
	Dwarf_Die die;

	die_for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
			has_memory &= add_callee(unit, die, return_address, callees);
		else if ((tag == DW_TAG_inlined_subroutine || die_is_block(tag)) &&
			 depth < DIE_MAX_DEPTH)
			has_memory &= add_callees(unit, &die, return_address, callees, depth + 1);
	}
	return has_memory;
}

struct error *unit_list_callees(const struct unit_copy *copy, uint64_t return_address,
				name_list *callees)
{
	struct function *function = function_of(copy);

	TRY_ALLOC(!function ||
		  add_callees(copy->unit, &function->die,
			      function->is_erased ? ALL_CALLS : return_address, callees, 0));
	return NULL;
}

/* One more than the index of the innermost call at @address, or 0. */
static uint32_t find_call(const struct function *function, uint64_t address)
{
	uint32_t innermost = 0;

	intervals_for_each_at(range, &function->call_ranges, address)
		innermost = MAX(innermost, range->value + 1);
	return innermost;
}

struct error *unit_find_places(const struct unit_copy *copy, uint64_t address,
			       struct places *places)
{
	const struct unit *unit = copy->unit;
	const struct line_row *row =
		unit ? lines_find(&unit->lines, copy->sequence, address) : NULL;
	struct function *function = function_of(copy);
	struct source_place place = { 0 };

	if (row)
		place = (struct source_place){ NULL, unit->folder,
					       lines_file(&unit->lines, row->file), row->line };
	if (function && !function->has_calls) {
		function->has_calls = true;
		function->start_line = die_start_line(unit->reader, function->die);
		if (!function->is_erased)
			TRY_ALLOC(add_calls(unit, function, &function->die, 0, 0) &&
				  intervals_sort(&function->call_ranges));
	}
	for (uint32_t number = function ? find_call(function, address) : 0; number;) {
		struct call *call = &function->calls.items[number - 1];

		if (!call->is_described)
			describe(unit, call);
		place.inlined = call->name;
		place.start_line = call->start_line;
		if (call->name && places->count < PLACES_MAX_COUNT - 1)
			places->items[places->count++] = place;
		place = (struct source_place){ .folder = unit->folder,
					       .file = call->file,
					       .line = call->line };
		number = call->caller;
	}
	place.start_line = function ? function->start_line : 0;
	if (place.file || places->count)
		places->items[places->count++] = place;
	return NULL;
}
