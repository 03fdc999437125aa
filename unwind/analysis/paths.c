#include "unwind/analysis/paths.h"

#include <string.h>

#include "modules/code_cache.h"

/* How much of a table to try when no comparison has told its length. */
#define UNBOUNDED_TABLE_ENTRIES 64
#define MAX_FORKS 2048
#define MAX_FORKS_OF_FUNCTION 16384
#define MAX_PROBE_LOOP 64

/* Not an event: the walk goes on. */
#define NO_EVENT (-1)

void paths_start(struct paths *paths, uint64_t address, unsigned steps)
{
	paths->goal = 0;
	paths->most_doubt = UINT32_MAX;
	paths->steps_left = steps;
	paths->path.address = address;
	paths->path.doubt = DOUBT_NONE;
	paths->path.has_called = paths->path.has_released = paths->path.may_have_overrun = false;
	state_init(&paths->path.state);
	paths->is_on_path = true;
	paths->has_lost_track = paths->enters_handler = paths->loops_with_sp = false;
	paths->path.has_returned = paths->path.has_popped = paths->path.hands_over_return = false;
	paths->may_jump_away = paths->has_aligned = paths->takes_stack_as_aligned = false;
	paths->disagrees_on_sp = paths->has_lost_cases = paths->forks_with_moved_sp = false;
	paths->sp_lost_at = 0;
	map_clear(&paths->visited);
	paths->saved.size = paths->forks.count = 0;
}

void paths_deinit(struct paths *paths)
{
	map_deinit(&paths->visited);
	buffer_deinit(&paths->saved);
	vector_deinit(&paths->forks);
}

/* A hash of the stack pointer: its origin in the upper half, and its offset in the lower. */
static uint64_t sp_key(const struct paths *paths, const struct path *path)
{
	struct value sp = path_sp(path, paths->reader->abi);

	return map_key(1 + sp.origin * (VALUE_MAX_LOADS + 1) + sp.loads, (uint32_t)sp.offset);
}

/*
 * Most of a path's size is in registers that the architecture lacks, and in slots that are not in
 * use. So a saved path has only this much of its start, and then its used slots.
 */
static size_t head_size(const struct paths *paths)
{
	return offsetof(struct path, state.registers) +
	       paths->reader->abi->register_count * sizeof(struct value);
}

static size_t slots_size(const struct path *path)
{
	return path->state.slot_count * sizeof(struct slot);
}

static const struct path *saved_path(const struct paths *paths, const struct fork *fork)
{
	return (const struct path *)(paths->saved.bytes + fork->path);
}

/* Drops the latest forks if they lead nowhere new, and the saved paths that no fork needs. */
static void drop_unused(struct paths *paths)
{
	for (; paths->forks.count; paths->forks.count--) {
		const struct fork *last = &paths->forks.items[paths->forks.count - 1];
		const struct path *path = saved_path(paths, last);

		if (last->is_exit ||
		    map_get_number(&paths->visited, last->address) != sp_key(paths, path)) {
			paths->saved.size = last->path + head_size(paths) + slots_size(path);
			return;
		}
	}
	paths->saved.size = 0;
}

/* Keeps the path as it is now for the forks that are added next. */
static bool save(struct paths *paths)
{
	const struct abi *abi = paths->reader->abi;

	paths->forks_with_moved_sp |=
		!value_equals(path_sp(&paths->path, abi), value_of(abi->stack_pointer));
	if (paths->admits)
		drop_unused(paths);
	paths->last_saved = paths->saved.size;
	buffer_add(&paths->saved, &paths->path, head_size(paths));
	buffer_add(&paths->saved, paths->path.state.slots, slots_size(&paths->path));
	return code_reader_allocated(paths->reader, !paths->saved.failed);
}

static void restore(struct paths *paths, const struct fork *fork)
{
	const uint8_t *saved = paths->saved.bytes + fork->path;

	memcpy(&paths->path, saved, head_size(paths));
	memcpy(paths->path.state.slots, saved + head_size(paths), slots_size(&paths->path));
}

/* The fork's doubt is on top of the path's. */
static void add_fork(struct paths *paths, struct fork fork)
{
	fork.doubt += paths->path.doubt;
	fork.path = paths->last_saved;
	if (paths->forks.count == (paths->admits ? MAX_FORKS_OF_FUNCTION : MAX_FORKS))
		paths->steps_left = 0;
	else if (fork.is_exit || paths->admits || !map_get_number(&paths->visited, fork.address))
		code_reader_allocated(paths->reader, vector_push(&paths->forks, fork));
}

static void fork_once(struct paths *paths, struct fork fork)
{
	if (save(paths))
		add_fork(paths, fork);
}

/* The least doubtful fork, and of those the oldest, which leads to the shortest paths. */
static struct fork take_fork(struct paths *paths)
{
	struct fork *best = paths->forks.items, taken;

	vector_for_each(fork, &paths->forks) {
		if (fork->doubt < best->doubt)
			best = fork;
	}
	taken = *best;
	paths->forks.count--;
	memmove(best, best + 1, (paths->forks.items + paths->forks.count - best) * sizeof(*best));
	return taken;
}

/*
 * The stack is aligned at each call, and so also after each return. A path that breaks this has
 * run off the end of a function, or else the compiler knew that its callee does not care.
 */
static bool is_misaligned(const struct paths *paths)
{
	const struct path *path = &paths->path;
	struct value sp = path_sp(path, paths->reader->abi);

	return path->has_called && value_is_related(sp, path->sp_at_call) &&
	       value_distance(sp, path->sp_at_call) % paths->reader->abi->stack_alignment;
}

static void add_exit(struct paths *paths, unsigned doubt)
{
	fork_once(paths,
		  (struct fork){ .is_exit = true,
				 .doubt = doubt + (is_misaligned(paths) ? DOUBT_GUESS : 0) });
}

/* The function that is jumped to returns in this one's place. */
static void add_tail_call(struct paths *paths, unsigned doubt)
{
	const struct abi *abi = paths->reader->abi;

	state_run(&paths->path.state, abi, abi->instruction_set->plain_return);
	add_exit(paths, doubt);
}

static void follow_call(struct paths *paths)
{
	const struct abi *abi = paths->reader->abi;
	struct path *path = &paths->path;
	struct fork fork = { .address = path->address,
			     .doubt = DOUBT_CALL,
			     .follows_call = true,
			     .callee = paths->instruction.target,
			     .its_slot = paths->instruction.target_slot };
	struct instruction next;

	if (code_reader_decode(paths->reader, path->address, &next) && next.is_padding)
		fork.doubt += DOUBT_PADDING;
	if (is_misaligned(paths))
		fork.doubt += DOUBT_GUESS;
	path->has_called = true;
	path->has_released = false;
	path->sp_at_call = path_sp(path, abi);
	fork_once(paths, fork);
}

static bool read_entry(struct code_reader *reader, const struct jump_table *table, uint32_t index,
		       int64_t *entry)
{
	uint64_t address = table->address + (uint64_t)index * table->entry_size, bits = 0;
	unsigned unused = 64 - 8 * table->entry_size;
	struct image *image = reader->code->image;
	size_t size = image ? code_cache_read(image, address, &bits, table->entry_size)
			    : code_reader_read(reader, address, &bits, table->entry_size);

	if (!table->entry_size)
		bits = index;
	else if (!table->is_unsigned)
		bits = (int64_t)(bits << unused) >> unused;
	if (image && size == sizeof(bits) && !bits)
		code_reader_allocated(reader, imports_find_pointer(&reader->facts->imports, image,
								   address, &bits));
	*entry = (int64_t)(bits << table->shift);
	return size == table->entry_size;
}

/* @origin is what has been added to the entry. Returns whether the table leads anywhere. */
static bool follow_table(struct paths *paths, const struct jump_table *table, uint64_t origin)
{
	const struct abi *abi = paths->reader->abi;
	uint32_t count = table->count ? table->count : UNBOUNDED_TABLE_ENTRIES, i;

	if (!table->address || (!table->entry_size && !table->shift) || !save(paths))
		return false;
	for (i = 0; i < count; i++) {
		uint64_t target;
		int64_t entry;

		if (!read_entry(paths->reader, table, i, &entry))
			break;
		target = ((origin + entry) & abi_word_mask(abi)) |
			 (paths->path.address & abi->mode_bit);
		if (!code_reader_holds(paths->reader, target))
			break;
		add_fork(paths, (struct fork){ .address = target,
					       .doubt = table->count || !i ? 0 : DOUBT_GUESS });
	}
	return i > 0;
}

/* Whether the target is the word that was popped last, as when a fibre is resumed. */
static bool is_return_by_jump(const struct paths *paths, struct value target)
{
	struct value sp = path_sp(&paths->path, paths->reader->abi), source;

	return value_source(target, &source) &&
	       value_equals(source, value_plus(sp, -paths->reader->abi->word_size));
}

/* Whether the jump passes a popped return address on. A known target is an ordinary function. */
static bool hands_over_return(const struct paths *paths, struct value target)
{
	return paths->path.has_popped && !value_is_constant(target) &&
	       !paths->instruction.stays_in_function;
}

/*
 * An indirect jump either stays in the function or is a tail call. If it stays and its table is
 * not known, the code after it is most likely one of its targets.
 */
static void follow_indirect_jump(struct paths *paths)
{
	struct path *path = &paths->path;
	struct value target = path->state.registers[paths->reader->abi->program_counter];
	const struct jump_table *table = &path->state.table;
	bool is_from_table = table->entry && target.origin == table->entry;

	if (paths->instruction.target_slot || (paths->instruction.is_retpoline && !is_from_table)) {
		add_tail_call(paths, DOUBT_NONE);
	} else if (is_return_by_jump(paths, target) && !is_misaligned(paths)) {
		add_exit(paths, DOUBT_TAIL_CALL);
	} else if (!is_from_table && hands_over_return(paths, target)) {
		path->state.registers[paths->reader->abi->program_counter] = path->popped;
		path->hands_over_return = true;
		add_exit(paths, DOUBT_TAIL_CALL);
	} else if (!is_from_table || !follow_table(paths, table, target.offset)) {
		bool is_epilogue =
			path->has_released &&
			(!is_from_table || path_has_left_frame(path, paths->reader->abi));

		paths->has_lost_track |= !is_epilogue || paths->instruction.stays_in_function;
		fork_once(paths,
			  (struct fork){ .address = path->address,
					 .doubt = is_from_table ? DOUBT_GUESS : DOUBT_BLIND });
		paths->has_lost_cases |= paths->instruction.stays_in_function;
		/* A stale link register would pass for the return address of this guess. */
		if (paths->instruction.stays_in_function)
			return;
		add_tail_call(paths, is_epilogue ? DOUBT_TAIL_CALL : DOUBT_GUESS + DOUBT_GUESS / 2);
	}
}

static void note_lost_sp(struct paths *paths, uint64_t address, uint64_t next)
{
	if (paths->sp_lost_at)
		return;
	paths->sp_lost_at = address;
	paths->sp_lost_before = next;
}

/*
 * Notices a stack probe, which lowers the stack pointer in a short loop. A path runs a loop only
 * once, so it cannot know by how much.
 */
static void check_loop(struct paths *paths, uint64_t target)
{
	uint64_t address = paths->path.address - paths->instruction.size,
		 key = sp_key(paths, &paths->path);
	uint64_t before = map_get_number(&paths->visited, target);

	if (address - target > MAX_PROBE_LOOP || before == key || before >> 32 != key >> 32)
		return;
	paths->loops_with_sp = true;
	note_lost_sp(paths, address, target);
}

static bool enters_handler(const struct paths *paths)
{
	uint8_t number = paths->reader->abi->instruction_set->handler_register;

	return paths->instruction.enters_handler &&
	       (number == NO_REGISTER ||
		!value_equals(paths->path.state.registers[number], value_of(ORIGIN_ZERO)));
}

/* The instruction has moved the stack pointer by @distance, or by 0 if that is not known. */
static void note_pop(struct paths *paths, int64_t distance)
{
	struct path *path = &paths->path;

	path->has_popped = false;
	if (distance <= 0)
		return;
	for_each_extension(extension, paths->reader->extensions)
		path->has_popped |= extension->pops_return &&
				    extension->pops_return(paths, distance, &path->popped);
}

/* Returns whether the instruction has made the stack pointer unknown. */
static bool run(struct paths *paths)
{
	const struct abi *abi = paths->reader->abi;
	struct path *path = &paths->path;
	struct value before = path_sp(path, abi), after;

	paths->has_aligned |= paths->instruction.aligns_stack;
	if (!paths->instruction.aligns_stack || !paths->takes_stack_as_aligned)
		state_run(&path->state, abi, &paths->instruction);
	path->address += paths->instruction.size;
	after = path_sp(path, abi);
	if (value_is_related(before, after) && before.offset != after.offset)
		path->has_released = after.offset > before.offset;
	if (!value_equals(before, after))
		note_pop(paths,
			 value_is_related(before, after) ? value_distance(after, before) : 0);
	return after.origin >= ORIGIN_ZERO && before.origin < ORIGIN_ZERO;
}

/* Runs one instruction, and leaves the path unless it simply goes on. */
static int step(struct paths *paths)
{
	const struct instruction *instruction = &paths->instruction;
	bool has_lost_sp;

	paths->is_on_path = false;
	if (!code_reader_decode(paths->reader, paths->path.address, &paths->instruction)) {
		paths->has_lost_track = true;
		return NO_EVENT;
	}
	if (!paths->enters_handler && enters_handler(paths)) {
		paths->enters_handler = true;
		paths->doubt_at_handler = paths->path.doubt;
	}
	if (paths->admits && !paths->admits(paths))
		return NO_EVENT;
	if (instruction->is_conditional)
		fork_once(paths,
			  (struct fork){ .address = paths->path.address + instruction->size });
	has_lost_sp = run(paths);
	if (has_lost_sp)
		note_lost_sp(paths, paths->path.address - instruction->size,
			     instruction->flow == FLOW_NEXT ? paths->path.address : 0);
	if (instruction->target && instruction->flow != FLOW_CALL)
		check_loop(paths, instruction->target);
	switch (instruction->flow) {
	case FLOW_NEXT:
		/* Paths that still know the stack pointer should reach shared code first. */
		if (has_lost_sp)
			fork_once(paths, (struct fork){ .address = paths->path.address });
		paths->is_on_path = !has_lost_sp;
		break;
	case FLOW_BRANCH:
		fork_once(paths, (struct fork){ .address = instruction->target });
		paths->is_on_path = true;
		break;
	case FLOW_JUMP:
		paths->may_jump_away |= !instruction->target ||
					!code_reader_holds(paths->reader, instruction->target);
		if (!instruction->target) {
			follow_indirect_jump(paths);
		} else if (!code_reader_holds(paths->reader, instruction->target)) {
			add_tail_call(paths, DOUBT_GUESS);
		} else {
			paths->path.address = instruction->target;
			paths->is_on_path = true;
		}
		break;
	case FLOW_CALL:
		follow_call(paths);
		return PATHS_AT_CALL;
	case FLOW_RETURN:
		paths->path.has_returned = true;
		paths->path.popped_arguments = instruction->popped_arguments;
		add_exit(paths, DOUBT_NONE);
		break;
	case FLOW_TRAP:
		return PATHS_AT_TRAP;
	}
	return NO_EVENT;
}

void paths_return_from_call(struct paths *paths)
{
	const struct abi *abi = paths->reader->abi;
	struct value *sp = &paths->path.state.registers[abi->stack_pointer];

	state_after_call(&paths->path.state, abi);
	if (abi->instruction_set->popped_by_callee && !paths->ignores_popped_arguments)
		*sp = value_plus(*sp, abi->instruction_set->popped_by_callee(paths->reader,
									     paths->path.address));
}

static int resume(struct paths *paths)
{
	struct fork fork;

	if (!paths->forks.count)
		return PATHS_EXHAUSTED;
	fork = paths->admits ? paths->forks.items[--paths->forks.count] : take_fork(paths);
	if (fork.doubt > paths->most_doubt)
		return paths->admits ? NO_EVENT : PATHS_EXHAUSTED;
	if (!fork.is_exit && !paths->admits && map_get_number(&paths->visited, fork.address))
		return NO_EVENT;
	if (fork.follows_call && !paths->may_return(paths->reader, fork.callee, fork.its_slot))
		return NO_EVENT;
	restore(paths, &fork);
	paths->path.address = fork.address;
	paths->path.doubt = fork.doubt;
	if (fork.follows_call) {
		paths_return_from_call(paths);
		paths->path.may_have_overrun |=
			fork.doubt - saved_path(paths, &fork)->doubt > DOUBT_CALL;
	}
	paths->is_on_path = !fork.is_exit;
	return fork.is_exit ? PATHS_AT_EXIT : NO_EVENT;
}

static int visit(struct paths *paths)
{
	uint64_t address = paths->path.address, sp = sp_key(paths, &paths->path);
	uint64_t before = map_get_number(&paths->visited, address);

	if (paths->goal && address == paths->goal) {
		paths->goal = 0;
		return PATHS_AT_GOAL;
	}
	paths->disagrees_on_sp |= before && before != sp;
	if (before ||
	    !code_reader_allocated(paths->reader, map_set_number(&paths->visited, address, sp))) {
		paths->is_on_path = false;
		return NO_EVENT;
	}
	paths->steps_left--;
	return step(paths);
}

enum paths_event paths_next(struct paths *paths)
{
	while (paths->steps_left && paths->reader->budget) {
		int event = paths->is_on_path ? visit(paths) : resume(paths);

		if (event != NO_EVENT)
			return event;
	}
	return PATHS_GAVE_UP;
}
