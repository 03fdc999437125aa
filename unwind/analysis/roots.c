#include "unwind/analysis/roots.h"

#include "unwind/analysis/callees.h"
#include "unwind/analysis/entries.h"

/* Such code is a few instructions long. */
#define MAX_SIZE 128
#define MAX_STEPS 32
#define MAX_JUMP_FROM_ENTRY 512

/* The psABIs mark the outermost frame by a frame pointer of zero. ARM has no one such register. */
static bool is_marked_outermost(const struct state *state, const struct abi *abi)
{
	unsigned marker = abi->frame_records ? abi->link_register : abi->frame_pointer;

	return value_equals(state->registers[marker], value_of(ORIGIN_ZERO));
}

/* A process starts with an aligned stack, as a function does not if its call has pushed a word. */
static bool has_frame(const struct state *state, const struct abi *abi)
{
	struct value sp = state->registers[abi->stack_pointer];

	return !value_is_related(sp, value_of(abi->stack_pointer)) ||
	       (abi->pushed_by_call ? sp.offset % abi->stack_alignment : sp.offset);
}

/*
 * The start runs straight from the image's entry, until it jumps away or meets its own callee. A
 * library's entry may be any function, so the first call must also show that there is no frame.
 */
static bool is_hand_written_start(struct code_reader *reader, const struct location *at)
{
	const struct abi *abi = reader->abi;
	uint64_t entry = reader->code->image ? reader->code->image->entry : 0;
	uint64_t address = entry, end = entry + MAX_SIZE;
	uint64_t wanted = at->address - at->is_return;
	struct instruction instruction = { .flow = FLOW_NEXT };
	bool has_called = false;
	struct state state;

	if (!entry || wanted - entry >= MAX_SIZE)
		return false;
	state_init(&state);
	while (address <= wanted || !has_called) {
		if (address >= end ||
		    (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_CALL) ||
		    !code_reader_decode(reader, address, &instruction))
			return false;
		state_run(&state, abi, &instruction);
		address += instruction.size;
		if (instruction.flow != FLOW_CALL)
			continue;
		if (!has_called && !is_marked_outermost(&state, abi) && has_frame(&state, abi))
			return false;
		has_called = true;
		if (instruction.target >= address)
			end = MIN(end, instruction.target);
		if (address <= wanted &&
		    !callees_may_return(reader, instruction.target, instruction.target_slot))
			end = address;
	}
	return true;
}

/* Whether nothing calls the entry of the image: it is no library, or @call starts bionic. */
static bool is_program(struct code_reader *reader, const struct instruction *call)
{
	struct callee callee;
	GElf_Ehdr header;

	callees_name(reader, call, &callee);
	return strcmp(callee.import.name, "__libc_init") == 0 ||
	       (gelf_getehdr(reader->code->image->elf, &header) && header.e_type == ET_EXEC);
}

/*
 * bionic's start is a function in C, or jumps to one nearby. That has a frame and CFI like any
 * other, and its return address is whatever the loader has left. It makes a single call.
 */
static bool is_compiled_start(struct code_reader *reader, const struct location *at)
{
	const uint64_t wanted = at->address - at->is_return;
	uint64_t address = reader->code->image ? reader->code->image->entry : 0;
	struct instruction instruction;
	bool has_arrived = false;

	if (!address || llabs((int64_t)(wanted - address)) > MAX_JUMP_FROM_ENTRY)
		return false;
	for (int i = 0; i < MAX_STEPS && code_reader_decode(reader, address, &instruction); i++) {
		has_arrived |= wanted - address < instruction.size;
		if (instruction.flow == FLOW_NEXT)
			address += instruction.size;
		else if (instruction.flow == FLOW_JUMP && instruction.target)
			address = instruction.target;
		else
			return has_arrived && instruction.flow == FLOW_CALL &&
			       is_program(reader, &instruction);
	}
	return false;
}

bool roots_is_process_start(struct code_reader *reader, const struct location *at)
{
	return is_hand_written_start(reader, at) || is_compiled_start(reader, at);
}

struct error *roots_find_compiled_start(const struct location *at, bool *is_start)
{
	struct code_reader reader;

	code_reader_init(&reader, at);
	*is_start = is_compiled_start(&reader, at);
	return code_reader_error(&reader);
}

/* Whether the call's target was in a register, or on the stack, when the code was entered. */
static bool calls_what_it_was_handed(const struct paths *paths)
{
	const struct abi *abi = paths->reader->abi;
	struct value target = paths->path.state.registers[abi->program_counter];

	return !paths->instruction.target && target.origin < ORIGIN_ZERO &&
	       (!target.loads || target.origin == abi->stack_pointer);
}

/* Whether the code takes some stack for a call and later returns just that, as a function does. */
static bool gives_back_its_frame(struct paths *paths, uint64_t entry)
{
	const struct abi *abi = paths->reader->abi;
	const struct path *path = &paths->path;
	enum paths_event event;

	paths_start(paths, entry, MAX_STEPS);
	while ((event = paths_next(paths)) < PATHS_EXHAUSTED) {
		if (event == PATHS_AT_CALL &&
		    value_equals(path_sp(path, abi), value_of(abi->stack_pointer)))
			return false;
		if (event == PATHS_AT_EXIT)
			return value_equals(path_sp(path, abi), value_of_entry_cfa(abi));
	}
	return false;
}

/*
 * A compiler's cold blocks and landing pads also have no entry and no exit, so this asks for
 * something that only hand-written code does.
 */
static bool is_trampoline(struct paths *paths, uint64_t entry, const struct location *at)
{
	const struct abi *abi = paths->reader->abi;
	const struct path *path = &paths->path;
	bool has_arrived = false, is_hand_written = false;
	enum paths_event event;

	paths_start(paths, entry, MAX_STEPS);
	paths->goal = at->is_return ? 0 : at->address;
	paths->most_doubt = DOUBT_PADDING - 1;
	while ((event = paths_next(paths)) < PATHS_EXHAUSTED) {
		struct instruction next;

		if (event == PATHS_AT_EXIT)
			return false;
		has_arrived |= event == PATHS_AT_GOAL;
		if (event != PATHS_AT_CALL)
			continue;
		has_arrived |= path->address == at->address;
		is_hand_written |= calls_what_it_was_handed(paths) ||
				   path_sp(path, abi).origin != abi->stack_pointer ||
				   (code_reader_decode(paths->reader, path->address, &next) &&
				    next.flow == FLOW_TRAP && !next.is_padding);
	}
	return has_arrived && is_hand_written && event == PATHS_EXHAUSTED && !paths->has_lost_track;
}

bool roots_is_fibre_start(struct paths *paths, const struct location *at)
{
	struct entries entries;
	struct entry entry;

	entries_start(&entries, paths->reader, at->address - at->is_return);
	while (entries_next(&entries, &entry) && at->address - entry.address < MAX_SIZE) {
		if (is_trampoline(paths, entry.address, at))
			return !gives_back_its_frame(paths, entry.address);
		if (!entry.follows_call)
			break;
	}
	return false;
}
