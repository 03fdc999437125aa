#include "bench/oracle/shadow.h"

#include <string.h>

static struct shadow_frame *innermost(const struct shadow *shadow)
{
	return shadow->callers.count ? &shadow->callers.items[shadow->callers.count - 1] : NULL;
}

static void move_to(struct shadow *shadow, const struct snapshot *snapshot)
{
	const struct arch_registers *names = arch_registers(snapshot->arch);
	struct shadow_frame *caller = innermost(shadow);

	shadow->program_counter = snapshot_pc(snapshot);
	shadow->stack_pointer = snapshot->registers[names->stack_pointer];
	if (caller && shadow_is_one_stack(caller->stack_pointer, shadow->stack_pointer))
		caller->left_at = shadow->stack_pointer;
}

static bool enter(struct shadow *shadow, const struct snapshot *snapshot)
{
	struct shadow_frame caller = { .left_at = shadow->stack_pointer };

	host_describe_entry(snapshot, &caller.address, &caller.stack_pointer);
	return vector_push(&shadow->callers, caller);
}

/* An exception or a longjmp ends in a jump to some caller, with the stack pointer that it had. */
static void drop_abandoned(struct shadow *shadow, enum transfer transfer)
{
	bool has_left = host.call_pushes || transfer == TRANSFER_RETURN;

	for (size_t i = shadow->callers.count; i-- > 0;) {
		const struct shadow_frame *caller = &shadow->callers.items[i];

		if (!shadow_is_one_stack(caller->stack_pointer, shadow->stack_pointer))
			continue;
		if (caller->stack_pointer > shadow->stack_pointer ||
		    (caller->stack_pointer == shadow->stack_pointer && !has_left))
			break;
		shadow->callers.count = i;
		has_left = true;
	}
}

/* libffi takes over a part of its caller's frame, and moves its return address above that. */
static void follow_return_address(struct shadow *shadow, const struct snapshot *snapshot)
{
	struct shadow_frame *caller = innermost(shadow);
	uint64_t address, cfa;

	host_describe_entry(snapshot, &address, &cfa);
	if (host.call_pushes && shadow->callers.count > 1 && address == caller->address &&
	    cfa > caller->stack_pointer && cfa < caller[-1].stack_pointer)
		caller->stack_pointer = cfa;
}

bool shadow_step(struct shadow *shadow, enum transfer transfer, const struct snapshot *snapshot)
{
	const struct shadow_frame *caller = innermost(shadow);
	const uint64_t from = shadow->program_counter, from_sp = shadow->stack_pointer;

	move_to(shadow, snapshot);
	/* Linux on arm64 stops twice after a system call, so the transfer is still to be made. */
	if (shadow->program_counter == from && shadow->stack_pointer == from_sp)
		return true;
	if (transfer == TRANSFER_CALL)
		return enter(shadow, snapshot);
	follow_return_address(shadow, snapshot);
	/* A system call returns too, if it is sigreturn. V8 has a callee that builds its caller's
	 * frame. */
	if (caller && caller->address == shadow->program_counter &&
	    (transfer == TRANSFER_RETURN || caller->stack_pointer == shadow->stack_pointer))
		shadow->callers.count--;
	else if (transfer == TRANSFER_RETURN || transfer == TRANSFER_INDIRECT_JUMP)
		drop_abandoned(shadow, transfer);
	return true;
}

bool shadow_enter_handler(struct shadow *shadow, const struct snapshot *snapshot)
{
	const struct shadow_frame interrupted = { shadow->program_counter, shadow->stack_pointer,
						  shadow->stack_pointer };

	move_to(shadow, snapshot);
	return vector_push(&shadow->callers, interrupted) && enter(shadow, snapshot);
}

void shadow_note_function(struct shadow *shadow, const char *name)
{
	struct shadow_frame *caller = innermost(shadow);

	if (strcmp(name, "_Unwind_RaiseException") == 0)
		shadow->has_exception = true;
	else if (strcmp(name, "__cxa_begin_catch") == 0 || strstr(name, "__rust_panic_cleanup"))
		shadow->has_exception = false;
	else if (caller &&
		 (strstr(name, "longjmp") || strcmp(name, "setcontext") == 0 ||
		  strcmp(name, "swapcontext") == 0 || strcmp(name, "_Unwind_ForcedUnwind") == 0))
		caller->is_being_left = true;
	else if (caller &&
		 (strcmp(name, "__morestack") == 0 || strcmp(name, "__morestack_non_split") == 0))
		caller->is_optional = true;
}

bool shadow_is_escaping(const struct shadow *shadow)
{
	vector_for_each(caller, &shadow->callers) {
		if (caller->is_being_left)
			return true;
	}
	return shadow->has_exception;
}
