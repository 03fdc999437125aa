#include "runtimes/hotspot/caller.h"

#include "runtimes/hotspot/frame_access.h"
#include "unwind/rule.h"

/* A collector's barrier pushes the live registers, which may be 32 vectors of 64 bytes. */
#define MAX_PUSHED_SIZE (3 * KIB)

#define MAX_THAWED_SIZE (128 * KIB)
#define CONTINUATION_RUN "jdk.internal.vm.Continuation.run"

static bool reaches(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
		    struct hotspot_frame guess, struct hotspot_frame *caller)
{
	*caller = guess;
	return hotspot_step_arrive(stepper, frame, caller) == STEP_TAKEN &&
	       hotspot_step_may_call(stepper, caller, frame);
}

static bool try(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
		struct hotspot_frame guess, struct hotspot_frame *caller)
{
	return reaches(stepper, frame, guess, caller) &&
	       hotspot_step_is_confirmed(stepper, *caller);
}

static const struct rule *analyse(struct hotspot_stepper *stepper, const struct hook_frame *native)
{
	const struct rule *rule = NULL;
	OWNED(error_free) struct error *error = native ? native->analyse(native, &rule) : NULL;

	stepper->vm.lacks_memory |= error != NULL;
	return error ? NULL : rule;
}

/* Tries what the unwinder's analysis of the instructions has found. */
static bool try_rule(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
		     struct hotspot_frame *caller)
{
	const struct rule *rule = analyse(stepper, frame->native);
	struct hotspot_frame guess = { 0 };

	if (!rule || rule->certainty == CERTAINTY_GUESSED || rule->is_root || rule->is_dead_end ||
	    rule->cfa.kind != PLACE_SUM || rule->cfa.base >= ARCH_REGISTER_COUNT)
		return false;
	guess.sp = register_of(frame, rule->cfa.base) + rule->cfa.offset;
	if (place_is_in_frame(&rule->return_address))
		guess.pc_place = guess.sp + rule->return_address.offset;
	else if (rule->return_address.kind == PLACE_SUM &&
		 rule->return_address.base < ARCH_REGISTER_COUNT)
		guess.pc = register_of(frame, rule->return_address.base);
	for (unsigned i = 0; i < rule->saved_count; i++) {
		const struct saved_register *saved = &rule->saved[i];

		if (saved->number == abi_in(stepper)->frame_pointer &&
		    place_is_in_frame(&saved->place))
			guess.fp_place = guess.sp + saved->place.offset;
	}
	if (!reaches(stepper, frame, guess, caller))
		return false;
	/* A caller that is at no call of Java may have pushed more, and so confirm nothing. */
	return hotspot_step_is_confirmed(stepper, *caller) ||
	       (frame->kind == HOTSPOT_STUB && rule->is_from_own_exit &&
		!hotspot_step_is_exact(stepper, caller));
}

/* As a call leaves things, but with the stack pointer lower by @pushed. */
static struct hotspot_frame above_entry(const struct hotspot_stepper *stepper,
					const struct hotspot_frame *frame, uint64_t pushed)
{
	const struct abi *abi = abi_in(stepper);
	struct hotspot_frame caller = { .sp = frame->sp + pushed + abi->pushed_by_call };

	if (abi->pushed_by_call)
		caller.pc_place = frame->sp + pushed;
	else
		caller.pc = register_of(frame, abi->link_register);
	return caller;
}

/* Tries those in which the stack pointer is still the caller's, or else all the others. */
static bool try_transitions(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
			    bool keeps_sp, struct hotspot_frame *caller)
{
	const struct hotspot_machine *machine = machine_of(stepper);

	for (size_t i = 0; i < ARRAY_SIZE(machine->transitions); i++) {
		const struct hotspot_transition at = machine->transitions[i];
		struct hotspot_frame guess = { 0 };

		if (!at.sp)
			break;
		if ((at.sp == HOTSPOT_ON_STACK) != keeps_sp)
			continue;
		if (at.pc == HOTSPOT_ON_STACK)
			guess.pc_place = frame->sp;
		else
			guess.pc = register_of(frame, at.pc);
		if (keeps_sp)
			guess.sp = frame->sp + (guess.pc_place ? WORD : 0);
		else
			guess.sp = register_of(frame, at.sp);
		if (try(stepper, frame, guess, caller))
			return true;
	}
	return false;
}

/* The interpreter may have begun the frame, whose record is then at @record. */
static bool try_begun_frame(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
			    uint64_t record, struct hotspot_frame *caller)
{
	const struct hotspot_machine *machine = machine_of(stepper);
	const uint64_t sender_sps[] = {
		record > frame->sp ? word_at(stepper, record - SENDER_SP_DEPTH) : 0,
		register_of(frame, machine->sender_sps[0]),
		register_of(frame, machine->sender_sps[1]),
	};

	if (record - frame->sp > machine->bcp_depth + WORD)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(sender_sps); i++) {
		if (try(stepper, frame, above_interpreted(record, sender_sps[i]), caller))
			return true;
	}
	return false;
}

/*
 * A frame that has been begun has the return address both in its record and still in a register.
 * Taken for one that has not, it would show its caller twice.
 */
static bool guess_interpreted(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
			      struct hotspot_frame *caller)
{
	bool is_entry = hotspot_stubs_find_codelet(&stepper->stubs, frame->pc) == CODELET_ENTRY;

	return try_transitions(stepper, frame, false, caller) ||
	       (is_entry && (try_begun_frame(stepper, frame, frame->fp, caller) ||
			     try_begun_frame(stepper, frame, frame->sp, caller))) ||
	       try_transitions(stepper, frame, true, caller) || try_rule(stepper, frame, caller);
}

/* Whether a frame of generated code may begin @distance bytes up the stack, as @caller. */
static bool is_call_at(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
		       uint64_t distance, struct hotspot_frame *caller)
{
	*caller = above_record(frame->sp + distance - RECORD_SIZE);
	return hotspot_code_cache_heap(
		       &stepper->code,
		       without_signature(stepper, word_at(stepper, caller->pc_place))) &&
	       reaches(stepper, frame, *caller, caller) && hotspot_step_is_exact(stepper, caller);
}

/*
 * Looks for the nearest caller whose frame begins @from bytes or more up the stack. A call that is
 * not confirmed may be the true one, so the search ends there.
 */
static bool search(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
		   uint64_t from, struct hotspot_frame *caller)
{
	for (uint64_t pushed = 0; pushed <= MAX_PUSHED_SIZE; pushed += WORD) {
		if (is_call_at(stepper, frame, from + pushed, caller) &&
		    hotspot_step_is_confirmed(stepper, *caller))
			return true;
		if (caller->scope || caller->kind == HOTSPOT_INTERPRETED ||
		    caller->kind == HOTSPOT_UNKNOWN)
			return false;
	}
	return false;
}

static bool runs_continuation(struct hotspot_stepper *stepper, const struct hotspot_frame *frame)
{
	const struct hotspot_method *method = NULL;

	if (frame->scope)
		method = hotspot_methods_find(&stepper->methods, frame->scope->method);
	else if (frame->kind == HOTSPOT_INTERPRETED)
		method = hotspot_step_find_call(stepper, frame).method;
	return method && strcmp(method->symbol->name, CONTINUATION_RUN) == 0;
}

/*
 * A barrier has no frame. While it thaws, it has left room for all the frozen frames, and that
 * holds what is left of earlier calls, perhaps another virtual thread's. So only the carrier's
 * method will do as its caller.
 */
static bool find_carrier(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
			 struct hotspot_frame *caller)
{
	for (uint64_t distance = RECORD_SIZE; distance <= MAX_THAWED_SIZE; distance += WORD) {
		if (is_call_at(stepper, frame, distance, caller) &&
		    runs_continuation(stepper, caller) &&
		    hotspot_step_is_confirmed(stepper, *caller))
			return true;
	}
	return false;
}

/*
 * A compiled frame is whole, or in one of the states that a prologue or an epilogue goes through.
 * Returns how many different callers those give, of which @caller is the likeliest.
 */
static unsigned try_usual_states(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
				 struct hotspot_frame *caller)
{
	const uint64_t unsaved = excess(frame->blob->frame_size, abi_in(stepper)->pushed_by_call);
	const struct hotspot_frame guesses[] = {
		frame->pc >= frame->blob->body ? above_frame(frame, 0)
					       : above_entry(stepper, frame, 0),
		above_entry(stepper, frame, 0),
		above_record(frame->sp),
		above_frame(frame, 0),
		above_entry(stepper, frame, unsaved),
	};
	unsigned count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(guesses); i++) {
		struct hotspot_frame found;

		if ((count && guesses[i].sp == caller->sp) ||
		    !try(stepper, frame, guesses[i], &found))
			continue;
		if (!count++)
			*caller = found;
	}
	return count;
}

/* Old return addresses lie about in a stack. Analysis is slow, and is asked only to decide. */
static bool guess_compiled(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
			   struct hotspot_frame *caller)
{
	unsigned count = frame->is_interrupted ? try_usual_states(stepper, frame, caller) : 0;
	struct hotspot_frame analysed;

	if (count != 1 && try_rule(stepper, frame, &analysed)) {
		*caller = analysed;
		return true;
	}
	return count ||
	       (frame->blob->frame_size && search(stepper, frame, frame->blob->frame_size, caller));
}

/* An adapter calls the VM with its own stack pointer in the register that it passes on. */
static bool guess_adapter(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
			  struct hotspot_frame *caller)
{
	const uint64_t saved_sp = register_of(frame, machine_of(stepper)->sender_sps[0]);
	const struct hotspot_frame above_saved = { .sp = saved_sp + WORD, .pc_place = saved_sp };

	if (frame->is_interrupted && (try_transitions(stepper, frame, false, caller) ||
				      try_transitions(stepper, frame, true, caller)))
		return true;
	if (abi_in(stepper)->pushed_by_call && try(stepper, frame, above_saved, caller))
		return true;
	return try_rule(stepper, frame, caller) ||
	       (!frame->is_interrupted && try(stepper, frame, above_record(frame->fp), caller));
}

/* On x86-64, the stub of the barrier at a method's entry has a word before its return address. */
static bool try_frame_pointer(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
			      struct hotspot_frame *caller)
{
	struct hotspot_frame wider = above_record(frame->fp + WORD);

	wider.fp_place = frame->fp;
	return try(stepper, frame, above_record(frame->fp), caller) ||
	       (word_at(stepper, frame->fp + WORD) == UINT64_MAX &&
		try(stepper, frame, wider, caller));
}

/*
 * A stub that needs all the registers keeps its frame pointer on the stack. Finds the nearest
 * record below @limit that has such a pointer, or else leaves @caller as it is.
 */
static bool try_spilled_pointer(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
				uint64_t limit, struct hotspot_frame *caller)
{
	bool is_found = false;

	for (uint64_t place = frame->sp; place < limit; place += WORD) {
		const uint64_t record = word_at(stepper, place);
		struct hotspot_frame found;

		if (record > place && record < limit &&
		    try(stepper, frame, above_record(record), &found) &&
		    found.kind == HOTSPOT_COMPILED) {
			*caller = found;
			limit = record;
			is_found = true;
		}
	}
	return is_found;
}

/* The search passes over a caller that is at no safepoint, as those of the intrinsics are. */
static bool guess_without_frame_pointer(struct hotspot_stepper *stepper,
					const struct hotspot_frame *frame,
					struct hotspot_frame *caller)
{
	const bool is_found = search(stepper, frame, WORD, caller);

	return try_spilled_pointer(stepper, frame,
				   is_found ? caller->fp_place : frame->sp + MAX_PUSHED_SIZE,
				   caller) ||
	       is_found;
}

static bool guess_stub(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
		       struct hotspot_frame *caller)
{
	const bool has_size = frame->blob->frame_size;

	if (strstr(frame->blob->name, "adapters"))
		return guess_adapter(stepper, frame, caller);
	if (!frame->is_interrupted && has_size &&
	    try(stepper, frame, above_frame(frame, 0), caller))
		return true;
	if (try_rule(stepper, frame, caller) ||
	    (frame->is_interrupted &&
	     try(stepper, frame, above_entry(stepper, frame, 0), caller)) ||
	    (has_size && try(stepper, frame, above_frame(frame, 0), caller)))
		return true;
	/* A stub that calls has made a record. Otherwise the frame pointer may be a caller's. */
	if (!frame->is_interrupted && try_frame_pointer(stepper, frame, caller))
		return true;
	if (!is_above(frame->fp, frame->sp))
		return guess_without_frame_pointer(stepper, frame, caller);
	return (search(stepper, frame, WORD, caller) && caller->fp_place <= frame->fp) ||
	       try_frame_pointer(stepper, frame, caller);
}

static bool guess(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
		  struct hotspot_frame *caller)
{
	switch (frame->kind) {
	case HOTSPOT_INTERPRETED:
		return guess_interpreted(stepper, frame, caller);
	case HOTSPOT_COMPILED:
		return guess_compiled(stepper, frame, caller);
	case HOTSPOT_STUB:
		return guess_stub(stepper, frame, caller);
	case HOTSPOT_BARRIER:
		return find_carrier(stepper, frame, caller);
	default:
		return try_rule(stepper, frame, caller);
	}
}

enum hotspot_step hotspot_find_caller(struct hotspot_stepper *stepper,
				      const struct hotspot_frame *frame,
				      struct hotspot_frame *caller)
{
	const bool is_exact = hotspot_step_is_exact(stepper, frame);
	enum hotspot_step step;

	if (!is_exact && guess(stepper, frame, caller))
		return STEP_TAKEN;
	step = hotspot_step_leave_whole(stepper, frame, caller);
	if (step != STEP_TAKEN)
		return step;
	return is_exact && (caller->kind == HOTSPOT_UNKNOWN ||
			    hotspot_step_may_call(stepper, caller, frame))
		       ? STEP_TAKEN
		       : STEP_FAILED;
}
