#include "runtimes/ruby/placing.h"

/*
 * Calls are placed from the root inwards, so both indexes fall. The owner is the native that has
 * the last call so far, or the count of natives if there is none.
 */
struct progress {
	size_t end_call; /* of those that are still to be placed */
	size_t owner;
};

void ruby_placing_add(struct ruby_placing *placing, enum arch arch, const struct hook_frame *frame,
		      enum ruby_role role)
{
	const struct ruby_registers *numbers = ruby_registers_of(arch);
	struct ruby_native native = {
		.stack_pointer = frame->registers[arch_registers(arch)->stack_pointer],
		.address = frame->address,
		.control_frame = ruby_register(frame, role == RUBY_ROLE_LOOP ? numbers->loop_frame
									     : numbers->jit_frame),
		.role = role,
	};

	for (size_t i = 0; i < numbers->kept_count; i++)
		native.kept[i] = ruby_register(frame, numbers->kept[i]);
	placing->lacks_memory |= !vector_push(&placing->natives, native);
}

/* Whether that register of a native has a control frame, and not just because its caller's has. */
static bool has_loaded_frame(const struct ruby_placing *placing, size_t native, size_t which,
			     size_t *call)
{
	const struct ruby_native *natives = placing->natives.items;
	const uint64_t value = natives[native].kept[which];

	return ruby_capture_find_frame(placing->capture, value, call) &&
	       native + 1 < placing->natives.count && natives[native + 1].kept[which] != value;
}

/* Gives the call that a loop or compiled code is running, or SIZE_MAX. */
static size_t find_running_call(const struct ruby_placing *placing, size_t index)
{
	const struct ruby_native *native = &placing->natives.items[index];
	const struct ruby_capture *capture = placing->capture;
	size_t call, outermost = SIZE_MAX;

	if (native->role == RUBY_ROLE_HELPER)
		return SIZE_MAX;
	if (ruby_capture_find_frame(capture, native->control_frame, &call))
		return call;
	/* It is pushing a frame, or has popped its own. */
	if (native->control_frame == capture->head.first_frame - capture->frame_size)
		return 0;
	/* The loop only asks for its register, and a compiler other than GCC takes any. */
	for (size_t i = 0; i < RUBY_KEPT_REGISTERS; i++) {
		if (has_loaded_frame(placing, index, i, &call))
			outermost = outermost == SIZE_MAX ? call : MAX(outermost, call);
	}
	return outermost;
}

/* Gives the next call to the owner, if there is one. */
static void give_call(struct ruby_placing *placing, struct progress *at)
{
	struct ruby_native *native;

	at->end_call--;
	if (at->owner == placing->natives.count)
		return;
	native = &placing->natives.items[at->owner];
	native->first_call = at->end_call;
	native->end_call = native->end_call ?: at->end_call + 1;
}

/* For each call, finds the innermost native from @first_native on that has its caller's frame. */
static void find_callers(struct ruby_placing *placing, size_t first_native,
			 const struct progress *at)
{
	size_t call;

	for (size_t native = MIN(at->owner + 1, placing->natives.count); native-- > first_native;) {
		for (size_t i = 0; i < RUBY_KEPT_REGISTERS; i++) {
			if (has_loaded_frame(placing, native, i, &call) && call - 1 < at->end_call)
				placing->callers.items[call - 1] = native + 1;
		}
	}
}

/* Moves the owner inwards to the native that has called the next call, if that is a C method. */
static void follow_c_method(const struct ruby_placing *placing, size_t first_native,
			    struct progress *at)
{
	const size_t caller = placing->callers.items[at->end_call - 1];

	if (ruby_capture_is_c_method(placing->capture, at->end_call - 1) && caller > first_native)
		at->owner = MIN(at->owner, caller - 1);
}

/* Places the calls out to the one for which @native was entered, and those that led to that. */
static void place_run(struct ruby_placing *placing, size_t native, size_t first_call,
		      struct progress *at)
{
	const struct ruby_capture *capture = placing->capture;
	size_t last = first_call;

	while (last + 1 < at->end_call && !capture->calls.items[last].is_entered &&
	       ruby_capture_is_bytecode(capture, last + 1))
		last++;
	find_callers(placing, native + 1, at);
	while (at->end_call > last + 1) {
		follow_c_method(placing, native + 1, at);
		give_call(placing, at);
	}
	at->owner = native;
	while (at->end_call > first_call)
		give_call(placing, at);
}

/*
 * Places the calls that no loop is running. Ruby may count a control frame before it has filled
 * that in, so the innermost is left out if the thread may be pushing it. Bytecode that C code has
 * entered belongs to the function that catches its exceptions, which has the tag.
 */
static void place_rest(struct ruby_placing *placing, bool may_be_pushing, struct progress *at)
{
	const struct ruby_capture *capture = placing->capture;

	find_callers(placing, 0, at);
	while (at->end_call) {
		const size_t call = at->end_call - 1;

		if (ruby_capture_is_bytecode(capture, call)) {
			const size_t tagged = vector_rank(&placing->natives, capture->head.tag) - 1;

			if (!call && may_be_pushing)
				return;
			if (capture->calls.items[call].is_entered && tagged >= at->owner)
				return;
			if (capture->calls.items[call].is_entered)
				at->owner = tagged;
		}
		follow_c_method(placing, 0, at);
		give_call(placing, at);
	}
}

struct error *ruby_placing_settle(struct ruby_placing *placing, const struct unwound *stack)
{
	const struct ruby_capture *capture = placing->capture;
	struct progress at = { capture->calls.count, placing->natives.count };

	placing->callers.count = 0;
	TRY_ALLOC(!placing->lacks_memory && vector_extend(&placing->callers, capture->calls.count));
	if (!placing->natives.count)
		return NULL;
	if (stack->stack.end == STACK_ROOT && !ruby_capture_is_cut(capture))
		at.owner--;
	for (size_t native = placing->natives.count; native--;) {
		const size_t call = find_running_call(placing, native);

		if (call < at.end_call && ruby_capture_is_bytecode(capture, call))
			place_run(placing, native, call, &at);
	}
	place_rest(placing, placing->natives.items->address == stack->positions->address, &at);
	return NULL;
}

void ruby_placing_deinit(struct ruby_placing *placing)
{
	vector_deinit(&placing->natives);
	vector_deinit(&placing->callers);
}
