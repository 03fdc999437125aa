#include "bench/oracle/shadow.h"

#include <string.h>

static void move_to(struct shadow *shadow, const struct snapshot *snapshot)
{
	const struct arch_registers *names = arch_registers(snapshot->arch);

	shadow->program_counter = snapshot->registers[names->program_counter];
	shadow->stack_pointer = snapshot->registers[names->stack_pointer];
}

static struct shadow_frame *innermost(const struct shadow *shadow)
{
	return shadow->callers.count ? &shadow->callers.items[shadow->callers.count - 1] : NULL;
}

static bool enter(struct shadow *shadow, const struct snapshot *snapshot)
{
	struct shadow_frame caller = { 0 };

	host_describe_entry(snapshot, &caller.address, &caller.stack_pointer);
	return vector_push(&shadow->callers, caller);
}

/* An exception or a longjmp ends in a jump to some caller, with the stack pointer that it had. */
static void drop_abandoned(struct shadow *shadow)
{
	bool has_left = host.call_pushes;
	const struct shadow_frame *caller;

	while ((caller = innermost(shadow)) &&
	       (caller->stack_pointer < shadow->stack_pointer ||
		(caller->stack_pointer == shadow->stack_pointer && has_left))) {
		shadow->callers.count--;
		has_left = true;
	}
}

bool shadow_step(struct shadow *shadow, enum transfer transfer, const struct snapshot *snapshot)
{
	const struct shadow_frame *caller = innermost(shadow);

	move_to(shadow, snapshot);
	if (transfer == TRANSFER_CALL)
		return enter(shadow, snapshot);
	/* A system call returns too, if it is sigreturn. V8 has a callee that builds its caller's
	 * frame. */
	if (caller && caller->address == shadow->program_counter &&
	    (transfer == TRANSFER_RETURN || caller->stack_pointer == shadow->stack_pointer))
		shadow->callers.count--;
	else if (transfer != TRANSFER_OTHER)
		drop_abandoned(shadow);
	return true;
}

bool shadow_enter_handler(struct shadow *shadow, const struct snapshot *snapshot)
{
	const struct shadow_frame interrupted = { shadow->program_counter, shadow->stack_pointer };

	move_to(shadow, snapshot);
	return vector_push(&shadow->callers, interrupted) && enter(shadow, snapshot);
}

void shadow_note_function(struct shadow *shadow, const char *name)
{
	if (strcmp(name, "_Unwind_RaiseException") == 0)
		shadow->has_exception = true;
	else if (strcmp(name, "__cxa_begin_catch") == 0)
		shadow->has_exception = false;
	else if (strstr(name, "longjmp") && shadow->callers.count)
		innermost(shadow)->calls_longjmp = true;
}

bool shadow_is_escaping(const struct shadow *shadow)
{
	vector_for_each(caller, &shadow->callers) {
		if (caller->calls_longjmp)
			return true;
	}
	return shadow->has_exception;
}
