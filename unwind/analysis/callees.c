#include "unwind/analysis/callees.h"

#include <fnmatch.h>

#include "unwind/analysis/paths.h"

#define MAX_DEPTH 6
#define MAX_STEPS 1024

/* A stub of the PLT reaches its jump within so many instructions. */
#define STUB_LENGTH 6

/* Patterns for what the C and C++ runtimes declare never to return. */
static const char *const final_imports[] = {
	"abort",
	"exit",
	"_[eE]xit",
	"quick_exit",
	"pthread_exit",
	"thrd_exit",
	"err",
	"errx",
	"verr",
	"verrx",
	"longjmp",
	"_longjmp",
	"siglongjmp",
	"__longjmp_chk",
	"__assert",
	"__assert2",
	"__assert_*fail",
	"__chk_fail",
	"__fortify_fail",
	"__stack_chk_fail",
	"__libc_fatal",
	"__libc_init",
	"__libc_start_main",
	"__pthread_unwind_next",
	"_Unwind_Resume",
	"__cxa_bad_*",
	"__cxa_call_*",
	"__cxa_*_virtual",
	"__cxa_rethrow",
	"__cxa_throw*",
	"_ZSt9terminatev",
	"_ZSt[0-9]*__throw_*",
	"_ZSt17rethrow_exception*",
	"_ZSt21__glibcxx_assert_fail*",
	"_ZNSt*[0-9]__throw_*",
};

static bool is_final_import(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(final_imports); i++) {
		if (fnmatch(final_imports[i], name, 0) == 0)
			return true;
	}
	return false;
}

static bool find_import(struct code_reader *reader, uint64_t slot, struct import *import)
{
	const struct image *image = reader->code->image;
	bool found = false;

	if (image)
		code_reader_allocated(
			reader, imports_find(&reader->facts->imports, image, slot, import, &found));
	return found;
}

static bool import_may_return(struct code_reader *reader, uint64_t slot)
{
	struct import import;

	return !find_import(reader, slot, &import) ||
	       (!is_final_import(import.name) && callees_may_return(reader, import.definition, 0));
}

/* The slot that the code at @address jumps through at once, or 0. */
static uint64_t slot_of_stub(struct code_reader *reader, uint64_t address)
{
	struct instruction instruction;

	for (int i = 0; i < STUB_LENGTH && code_reader_decode(reader, address, &instruction); i++) {
		if (instruction.flow != FLOW_NEXT)
			return instruction.flow == FLOW_JUMP ? instruction.target_slot : 0;
		address += instruction.size;
	}
	return 0;
}

/* A path that has run on into the next function leaves with this one's frame still there. */
static bool is_own_exit(const struct path *path, const struct abi *abi)
{
	struct value sp = path_sp(path, abi), cfa = value_of_entry_cfa(abi);

	return !path->has_called || !value_is_related(sp, cfa) || sp.offset >= cfa.offset;
}

/* Generated code may be newer than the copy of its page, which then has padding there. */
static bool is_unwritten(const struct paths *paths)
{
	return !paths->reader->code->image && paths->instruction.is_padding &&
	       !paths->path.has_called;
}

static bool code_may_return(struct code_reader *reader, uint64_t address)
{
	CLEANUP(paths_deinit) struct paths paths = { reader, callees_may_return };
	uint64_t slot = slot_of_stub(reader, address);

	if (slot)
		return callees_may_return(reader, 0, slot);
	paths_start(&paths, address, MAX_STEPS);
	for (;;) {
		enum paths_event event = paths_next(&paths);

		if (event == PATHS_EXHAUSTED)
			return paths.has_lost_track;
		if (event == PATHS_GAVE_UP || (event == PATHS_AT_TRAP && is_unwritten(&paths)) ||
		    (event == PATHS_AT_EXIT && is_own_exit(&paths.path, reader->abi)))
			return true;
	}
}

bool callees_may_return(struct code_reader *reader, uint64_t target, uint64_t slot)
{
	struct map *answers = &reader->facts->may_return;
	uint64_t key = target ? target : slot, known = map_get_number(answers, key);
	bool may_return;

	if (known)
		return known - 1;
	/* A recursive call of the function that is being examined is taken to return. */
	if (!key || reader->depth == MAX_DEPTH ||
	    !code_reader_allocated(reader, map_set_number(answers, key, 1 + true)))
		return true;
	reader->depth++;
	may_return = target ? code_may_return(reader, target) : import_may_return(reader, slot);
	reader->depth--;
	if (reader->budget)
		code_reader_allocated(reader, map_set_number(answers, key, 1 + may_return));
	else
		map_remove(answers, key);
	return may_return;
}

/* A return goes elsewhere if the code has stored to its place, as a retpoline does. */
static bool returns_to_caller(const struct path *path, const struct abi *abi)
{
	struct value target = path->state.registers[abi->program_counter], slot;

	if (!abi->pushed_by_call)
		return value_equals(target, value_of(abi->link_register));
	return value_source(target, &slot) && value_equals(slot, value_of(abi->stack_pointer));
}

static bool may_jump_away(struct code_reader *reader, uint64_t address)
{
	CLEANUP(paths_deinit) struct paths paths = { reader, callees_may_return };
	enum paths_event event;

	paths_start(&paths, address, MAX_STEPS);
	while ((event = paths_next(&paths)) < PATHS_EXHAUSTED) {
		if (event == PATHS_AT_EXIT && !returns_to_caller(&paths.path, reader->abi))
			return true;
	}
	return event == PATHS_GAVE_UP || paths.has_lost_track || paths.may_jump_away;
}

struct error *callees_may_leave_code(const struct location *at, bool *may_leave)
{
	struct map *answers = &at->cache->facts.may_leave;
	uint64_t known = map_get_number(answers, at->address);
	struct code_reader reader;
	struct instruction call;

	*may_leave = known == 1 + true;
	if (known)
		return NULL;
	code_reader_init(&reader, at);
	*may_leave = !code_reader_call_before(&reader, at->address, &call) || !call.target ||
		     may_jump_away(&reader, call.target);
	TRY_ALLOC(!reader.lacks_memory && map_set_number(answers, at->address, 1 + *may_leave));
	return NULL;
}

void callees_name(struct code_reader *reader, const struct instruction *call, struct callee *callee)
{
	uint64_t slot = call->target ? slot_of_stub(reader, call->target) : call->target_slot;

	*callee = (struct callee){ .address = slot ? 0 : call->target };
	if (slot)
		find_import(reader, slot, &callee->import);
}

struct error *callees_identify(const struct location *at, struct callee *callee)
{
	struct code_reader reader;
	struct instruction call;

	code_reader_init(&reader, at);
	*callee = (struct callee){ 0 };
	if (code_reader_call_before(&reader, at->address, &call))
		callees_name(&reader, &call, callee);
	return code_reader_error(&reader);
}
