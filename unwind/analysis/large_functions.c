#include "unwind/analysis/large_functions.h"

#include "unwind/analysis/callees.h"
#include "unwind/analysis/entries.h"
#include "unwind/analysis/prologue.h"

/* A function makes its frame within so many instructions and bytes of its entry. */
#define PROLOGUE_STEPS 64
#define PROLOGUE_REACH 512

/* How many instructions may be decoded for each byte of the function, its callees' included. */
#define BUDGET_PER_BYTE 8

/* Whether a call that returns runs into @entry. Code there may push the next call's arguments. */
static bool may_push_arguments(struct code_reader *reader, struct entry entry)
{
	struct instruction call;

	return entry.follows_call && reader->abi->pushed_by_call &&
	       (!code_reader_call_before(reader, entry.address, &call) ||
		callees_may_return(reader, call.target, call.target_slot));
}

struct prologue_walk {
	struct paths paths;
	uint64_t entry;
	bool has_frame;
	bool is_block; /* it releases a frame that it has not made */
};

/* A path that jumps far may be a tail call, and then the frame is another function's. */
static bool admit_to_prologue(struct paths *paths)
{
	struct prologue_walk *walk = container_of(paths, struct prologue_walk, paths);
	const struct abi *abi = paths->reader->abi;
	struct value sp = path_sp(&paths->path, abi);

	if (value_is_related(sp, value_of(abi->stack_pointer))) {
		walk->has_frame |= sp.offset < 0;
		walk->is_block |= sp.offset > 0;
	}
	return paths->path.address - walk->entry < PROLOGUE_REACH;
}

/* Whether the code at @entry lowers the stack pointer, and nothing shows it to be a mere block. */
static bool makes_frame(struct prologue_walk *walk, struct entry entry)
{
	struct paths *paths = &walk->paths;
	const struct abi *abi = paths->reader->abi;
	enum paths_event event;

	walk->entry = entry.address;
	walk->has_frame = walk->is_block = false;
	paths_start(paths, entry.address, PROLOGUE_STEPS);
	paths->most_doubt = DOUBT_NONE;
	while (!walk->is_block && (event = paths_next(paths)) < PATHS_EXHAUSTED) {
		if ((event == PATHS_AT_CALL && prologue_judge_call(&paths->path, abi) == REFUTED) ||
		    (event == PATHS_AT_EXIT && prologue_judge_exit(&paths->path, abi) == REFUTED))
			return false;
	}
	return walk->has_frame && !walk->is_block && !may_push_arguments(paths->reader, entry);
}

/* The lowest or the highest such entry from @start up to @end, which are close; or 0. */
static uint64_t find_entry(struct code_reader *reader, uint64_t start, uint64_t end,
			   bool wants_lowest)
{
	struct prologue_walk walk = { { reader, callees_may_return, admit_to_prologue } };
	struct entries entries;
	struct entry entry;
	uint64_t found = 0;

	code_reader_refill(reader, CODE_READER_BUDGET);
	entries_start(&entries, reader, end - 1);
	entries.lowest = start;
	while ((wants_lowest || !found) && entries_next(&entries, &entry)) {
		if (makes_frame(&walk, entry))
			found = entry.address;
	}
	paths_deinit(&walk.paths);
	return found;
}

/* Narrows @function to the entries around @address. Returns whether it then starts at one. */
static bool find_bounds(struct code_reader *reader, uint64_t address,
			struct walked_function *function)
{
	uint64_t entry = 0, next = 0;

	for (uint64_t end = address + 1, start; !entry && end > function->start; end = start) {
		start = end - MIN(end - function->start, ENTRIES_STRETCH);
		entry = find_entry(reader, start, end, false);
	}
	for (uint64_t start = address + 1, end; !next && start < function->end; start = end) {
		end = start + MIN(function->end - start, ENTRIES_STRETCH);
		next = find_entry(reader, start, end, true);
	}
	function->start = entry ?: function->start;
	function->end = next ?: function->end;
	return entry;
}

struct function_walk {
	struct paths paths;
	struct rule_cache *cache;
	struct walked_function *function;
};

/* Notes the rule for the instruction at @address. That of a call also serves its return address. */
static void add_rule(struct function_walk *walk, uint64_t address, bool is_call)
{
	struct code_reader *reader = walk->paths.reader;
	rule_ranges *ranges = &walk->function->ranges;
	struct rule_range range = { address, address + walk->paths.instruction.size };
	struct rule rule;

	if (!prologue_make_rule(&walk->paths.path.state, reader->abi, is_call, &rule))
		return;
	rule.certainty = CERTAINTY_LIKELY;
	range.rule = rule_cache_intern(walk->cache, &rule, rule_size(&rule));
	if (ranges->count && ranges->items[ranges->count - 1].end == range.start &&
	    ranges->items[ranges->count - 1].rule == range.rule)
		range.start = ranges->items[--ranges->count].start;
	code_reader_allocated(reader, range.rule && vector_push(ranges, range));
}

static bool holds(const struct walked_function *function, uint64_t address)
{
	return address >= function->start && address < function->end;
}

/*
 * To avoid an erratum of the Cortex-A53, a linker moves single instructions out of their functions,
 * each with a jump back after it.
 */
static bool is_in_veneer(struct function_walk *walk)
{
	struct instruction last = walk->paths.instruction;

	if (last.flow == FLOW_NEXT &&
	    !code_reader_decode(walk->paths.reader, walk->paths.path.address + last.size, &last))
		return false;
	return last.flow == FLOW_JUMP && holds(walk->function, last.target);
}

static bool admit_to_function(struct paths *paths)
{
	struct function_walk *walk = container_of(paths, struct function_walk, paths);
	struct path *path = &paths->path;

	if (!holds(walk->function, path->address))
		return is_in_veneer(walk);
	/* Within the bounds, a path is no more doubtful for having made many calls. */
	path->doubt = DOUBT_NONE;
	if (paths->instruction.flow != FLOW_CALL)
		add_rule(walk, path->address, false);
	return true;
}

static void drop_rules_on_sp(rule_ranges *ranges, const struct abi *abi)
{
	size_t kept = 0;

	vector_for_each(range, ranges) {
		if (range->rule->cfa.base == abi->frame_pointer)
			ranges->items[kept++] = *range;
	}
	ranges->count = kept;
}

/* Fills in the ranges. Returns false unless every call and exit is as a function's should be. */
static bool walk_function(struct code_reader *reader, struct rule_cache *cache,
			  struct walked_function *function)
{
	struct function_walk walk = { { reader, callees_may_return, admit_to_function },
				      cache,
				      function };
	const unsigned size = function->end - function->start;
	const struct path *path = &walk.paths.path;
	enum evidence evidence = NO_EVIDENCE;
	enum paths_event event = PATHS_GAVE_UP;

	code_reader_refill(reader, CODE_READER_BUDGET + size * BUDGET_PER_BYTE);
	paths_start(&walk.paths, function->start, UINT32_MAX);
	walk.paths.most_doubt = DOUBT_GUESS - 1;
	while (evidence != REFUTED && (event = paths_next(&walk.paths)) < PATHS_EXHAUSTED) {
		if (event == PATHS_AT_EXIT)
			evidence = prologue_judge_exit(path, reader->abi);
		else if (event == PATHS_AT_CALL &&
			 prologue_judge_call(path, reader->abi) == CONFIRMED)
			add_rule(&walk, path->address - walk.paths.instruction.size, true);
	}
	if (walk.paths.disagrees_on_sp)
		drop_rules_on_sp(&function->ranges, reader->abi);
	vector_sort(&function->ranges, vector_compare_keys);
	paths_deinit(&walk.paths);
	return event == PATHS_EXHAUSTED;
}

bool large_functions_find(const struct location *at, struct rule *rule)
{
	const struct rule *found = walked_functions_find(&at->cache->facts.large_functions,
							 at->address - at->is_return);

	if (found)
		memcpy(rule, found, rule_size(found));
	return found;
}

/* What proves to be no function is kept too, so that no large stretch of code is read twice. */
bool large_functions_derive(struct code_reader *reader, const struct location *at,
			    struct rule *rule)
{
	struct walked_functions *known = &reader->facts->large_functions;
	const uint64_t address = at->address - at->is_return;
	const size_t rank = vector_rank(&known->sorted, address);
	struct walked_function function = {
		MAX(at->code.start, excess(address, LARGE_FUNCTION_REACH)),
		address + MIN(at->code.end - address, LARGE_FUNCTION_REACH),
	};
	bool has_entry;

	if (rank)
		function.start = MAX(function.start, known->sorted.items[rank - 1].end);
	if (rank < known->sorted.count)
		function.end = MIN(function.end, known->sorted.items[rank].start);
	if (!at->code.image || address < function.start)
		return false;
	has_entry = find_bounds(reader, address, &function);
	if (function.end - function.start < LARGE_FUNCTION_MIN_SIZE)
		return false;
	if (!has_entry || !walk_function(reader, at->cache, &function))
		vector_deinit(&function.ranges);
	if (!code_reader_allocated(reader,
				   !reader->lacks_memory && walked_functions_add(known, function)))
		vector_deinit(&function.ranges);
	return large_functions_find(at, rule);
}
