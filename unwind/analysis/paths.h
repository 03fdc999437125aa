/*
 * Walks the control flow from one address, and carries a state along each path.
 *
 * Not every path in the code can run: a call may never return, and then what follows it belongs to
 * another function. So each path adds up its doubt, a score of such assumptions, and the path with
 * the least goes first. Sound code has the same frame at an instruction however it gets there, so
 * each instruction is visited once.
 */
#pragma once

#include "core/buffer.h"
#include "core/map.h"
#include "unwind/analysis/code_reader.h"
#include "unwind/analysis/state.h"

enum doubt {
	DOUBT_NONE = 0,
	DOUBT_CALL = 1,	     /* the callee returns on some of its paths, or is not known */
	DOUBT_TAIL_CALL = 1, /* an indirect jump after an epilogue */
	DOUBT_PADDING = 16,  /* padding after a call: the function ends, or a loop is aligned */
	DOUBT_GUESS = 64,    /* a path with this much is the last resort */
	DOUBT_BLIND = 128,   /* the code after an unknown jump may well be the next function */
};

struct path {
	uint64_t address;
	unsigned doubt;
	bool has_called;
	bool may_have_overrun;	/* it went on after a call that seems to end its function */
	bool has_released;	/* the stack pointer rose when it last moved */
	bool has_returned;	/* its exit is a return, and no jump */
	bool hands_over_return; /* its exit is a jump, and it has popped the return address */
	bool has_popped;	/* its last move of the stack pointer popped a return address... */
	struct value popped;	/* ...which is this */
	uint16_t popped_arguments; /* by its return */
	struct value sp_at_call;   /* the latest one */
	struct state state;	   /* it is last, since only its used parts are saved */
};

/* A branch that is still to be followed. */
struct fork {
	uint64_t address;
	unsigned doubt;
	size_t path;		   /* its offset in @saved */
	bool is_exit;		   /* the path has left the function */
	bool follows_call;	   /* it is only real if the callee returns... */
	uint64_t callee, its_slot; /* ...which is found out when the fork's turn comes */
};

enum paths_event {
	PATHS_AT_GOAL,
	PATHS_AT_CALL, /* the program counter holds an indirect call's target */
	PATHS_AT_EXIT, /* the state is the caller's, after a return */
	PATHS_AT_TRAP,
	PATHS_EXHAUSTED, /* every path has ended */
	PATHS_GAVE_UP,	 /* the limit came first */
};

/* Set the first two members, and perhaps @admits. Leave the rest zeros. */
struct paths {
	struct code_reader *reader;
	/* Whether a callee may return. callees.h finds that out with paths of its own. */
	bool (*may_return)(struct code_reader *reader, uint64_t target, uint64_t slot);
	/*
	 * For a walk of a whole function. It sees each instruction before that runs, and the path
	 * ends if it returns false. Such a walk takes the latest fork first, whatever its doubt, so
	 * that its cost grows no faster than the function.
	 */
	bool (*admits)(struct paths *paths);

	uint64_t goal; /* an address to report, or 0 */
	unsigned most_doubt;
	unsigned steps_left;
	bool ignores_popped_arguments; /* for the walks that find out about them */
	bool takes_stack_as_aligned;   /* so aligning it changes nothing */

	struct path path; /* where the latest event happened */
	struct instruction instruction;
	bool is_on_path;
	bool has_lost_track; /* a path met what cannot be decoded, or a jump to places unknown */
	bool has_lost_cases; /* one of those jumps stays in the function */
	bool has_aligned;    /* a path has aligned the stack */
	bool may_jump_away;  /* a path met an indirect jump, or one out of the code */
	bool enters_handler; /* a path has handed an exception over... */
	unsigned doubt_at_handler; /* ...and the first such had this much */
	bool loops_with_sp;	   /* a loop moves the stack pointer, by as much as it has rounds */
	bool disagrees_on_sp;	   /* two paths have met, with the stack pointer in two places */
	bool forks_with_moved_sp;  /* a path has forked, with the stack pointer not as it began */
	uint64_t sp_lost_at;	   /* the first instruction after which it is not known, or 0... */
	uint64_t sp_lost_before;   /* ...and what runs next, if that is known */

	struct map visited;  /* a hash of the stack pointer, by address */
	struct buffer saved; /* the paths that forks start from, packed: see paths.c */
	size_t last_saved;
	VECTOR(struct fork) forks;
};

/* Starts afresh, with no goal and no bound on doubt, to visit up to @steps instructions. */
void paths_start(struct paths *paths, uint64_t address, unsigned steps);
enum paths_event paths_next(struct paths *paths);
void paths_deinit(struct paths *paths);

/* Gives the path the state that it has once a call has returned to its address. */
void paths_return_from_call(struct paths *paths);

static inline struct value path_sp(const struct path *path, const struct abi *abi)
{
	return path->state.registers[abi->stack_pointer];
}

/* Whether the frame pointer has been restored from the record that it was at. */
static inline bool path_has_left_frame(const struct path *path, const struct abi *abi)
{
	struct value source;

	return value_source(path->state.registers[abi->frame_pointer], &source) &&
	       value_equals(source, value_of(abi->frame_pointer));
}
