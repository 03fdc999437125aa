#include "unwind/x86/arguments_32.h"

#include "unwind/analysis/callees.h"
#include "unwind/analysis/paths.h"

#define MAX_STEPS 512
#define NOT_KNOWN (-1)

/* Paths that run on after a call that never returns have more, and so have guessed jumps. */
#define MOST_DOUBT (DOUBT_GUESS + DOUBT_PADDING - 1)

static void start(struct paths *paths, uint64_t address)
{
	paths_start(paths, address, MAX_STEPS);
	paths->most_doubt = MOST_DOUBT;
	paths->ignores_popped_arguments = true;
}

static int read_own_return(struct code_reader *reader, uint64_t function)
{
	CLEANUP(paths_deinit) struct paths paths = { reader, callees_may_return };
	enum paths_event event;

	start(&paths, function);
	while ((event = paths_next(&paths)) < PATHS_EXHAUSTED) {
		if (event == PATHS_AT_EXIT && paths.path.has_returned &&
		    !paths.path.may_have_overrun)
			return paths.path.popped_arguments;
	}
	return NOT_KNOWN;
}

/* The answers go by twice the address: plus one for a return address, and not for a function. */
static int remember(struct code_reader *reader, uint64_t key, int popped)
{
	if (reader->budget)
		code_reader_allocated(reader, map_set_number(&reader->facts->popped_arguments, key,
							     popped - NOT_KNOWN + 1));
	return popped;
}

static bool recall(const struct code_reader *reader, uint64_t key, int *popped)
{
	uint64_t known = map_get_number(&reader->facts->popped_arguments, key);

	*popped = (int)known + NOT_KNOWN - 1;
	return known;
}

static int ask_callee(struct code_reader *reader, uint64_t function)
{
	int popped;

	if (!function)
		return NOT_KNOWN;
	return recall(reader, 2 * function, &popped)
		       ? popped
		       : remember(reader, 2 * function, read_own_return(reader, function));
}

/*
 * The stack is aligned at each call of an unknown function, and after the caller's own return. If
 * it is one word short of that at the next of these, this callee has taken that word.
 */
static int infer_from_caller(struct code_reader *reader, uint64_t return_address)
{
	CLEANUP(paths_deinit) struct paths paths = { reader, callees_may_return };
	const struct abi *abi = reader->abi;
	enum paths_event event;

	start(&paths, return_address);
	while ((event = paths_next(&paths)) < PATHS_EXHAUSTED) {
		struct value sp = path_sp(&paths.path, abi);

		if (event == PATHS_AT_TRAP ||
		    (event == PATHS_AT_CALL && ask_callee(reader, paths.instruction.target) == 0))
			continue;
		if (!value_is_related(sp, value_of(abi->stack_pointer)))
			break;
		return (sp.offset + X86_WORD) % abi->stack_alignment ? 0 : X86_WORD;
	}
	return 0;
}

unsigned x86_popped_by_callee(struct code_reader *reader, uint64_t return_address)
{
	struct instruction call;
	int popped;

	if (recall(reader, 2 * return_address + 1, &popped))
		return popped;
	popped = code_reader_call_before(reader, return_address, &call)
			 ? ask_callee(reader, call.target)
			 : NOT_KNOWN;
	if (popped == NOT_KNOWN)
		popped = infer_from_caller(reader, return_address);
	return remember(reader, 2 * return_address + 1, popped);
}
