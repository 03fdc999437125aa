#include "runtimes/hotspot/step.h"

#include "core/text.h"
#include "modules/space.h"
#include "runtimes/hotspot/frame_access.h"

#define CONFIRMING_STEPS 3

static bool is_java(const struct hotspot_frame *frame)
{
	return frame->kind == HOTSPOT_INTERPRETED || frame->kind == HOTSPOT_COMPILED;
}

static bool is_wrapper(const struct hotspot_frame *frame)
{
	return frame->kind == HOTSPOT_COMPILED && !frame->blob->points.count;
}

static void locate_in_nmethod(struct hotspot_stepper *stepper, struct hotspot_frame *frame)
{
	const struct hotspot_blob *blob = frame->blob;
	uint64_t pc = frame->pc;

	frame->kind = HOTSPOT_COMPILED;
	if (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1])
		pc = without_signature(stepper,
				       word_at(stepper, frame->sp + blob->original_pc_offset));
	if (!frame->is_interrupted)
		frame->scope = hotspot_points_at(&blob->points, pc);
}

static void locate_in_stubs(struct hotspot_stepper *stepper, struct hotspot_frame *frame)
{
	if (!stepper->call_stub_return)
		stepper->call_stub_return =
			hotspot_vm_read_field(&stepper->vm, 0, FIELD_CALL_STUB_RETURN);
	if (frame->pc == stepper->call_stub_return)
		frame->kind = HOTSPOT_CALL_STUB;
	else if (text_starts_with(frame->blob->name, "StubRoutines") &&
		 strcasestr(frame->blob->name, "continuation"))
		frame->kind = HOTSPOT_BARRIER;
	else
		frame->kind = HOTSPOT_STUB;
}

static void locate(struct hotspot_stepper *stepper, struct hotspot_frame *frame)
{
	frame->blob = hotspot_code_cache_find(&stepper->code, frame->pc);
	if (!frame->blob)
		frame->kind = hotspot_code_cache_heap(&stepper->code, frame->pc) ? HOTSPOT_UNKNOWN
										 : HOTSPOT_NATIVE;
	else if (frame->blob->kind == BLOB_INTERPRETER)
		frame->kind = HOTSPOT_INTERPRETED;
	else if (frame->blob->kind == BLOB_NMETHOD)
		locate_in_nmethod(stepper, frame);
	else
		locate_in_stubs(stepper, frame);
}

struct hotspot_frame hotspot_step_first(struct hotspot_stepper *stepper,
					const struct hook_frame *native)
{
	const struct abi *abi = abi_in(stepper);
	struct hotspot_frame frame = { native->address, .native = native,
				       .is_interrupted = !native->frame->is_return };

	frame.sp = register_of(&frame, abi->stack_pointer);
	frame.fp = register_of(&frame, abi->frame_pointer);
	locate(stepper, &frame);
	return frame;
}

enum hotspot_step hotspot_step_arrive(struct hotspot_stepper *stepper,
				      const struct hotspot_frame *frame,
				      struct hotspot_frame *caller)
{
	if (!stepper->budget || !is_above(caller->sp, frame->sp) ||
	    (caller->sp == frame->sp && !frame->is_interrupted))
		return STEP_FAILED;
	stepper->budget--;
	if ((caller->pc_place && !load(stepper, caller->pc_place, &caller->pc)) ||
	    (caller->fp_place && !load(stepper, caller->fp_place, &caller->fp)))
		return STEP_NOT_COPIED;
	if (!caller->fp_place) {
		caller->fp = frame->fp;
		caller->fp_place = frame->fp_place;
	}
	caller->pc = without_signature(stepper, caller->pc);
	caller->has_called_java = is_java(frame);
	locate(stepper, caller);
	return STEP_TAKEN;
}

static bool has_whole_frame(const struct hotspot_stepper *stepper,
			    const struct hotspot_frame *frame)
{
	uint64_t sender_sp;

	return is_above(frame->fp - machine_of(stepper)->bcp_depth, frame->sp) &&
	       (!load(stepper, frame->fp - SENDER_SP_DEPTH, &sender_sp) ||
		is_above(sender_sp, frame->fp) || is_above(frame->fp, sender_sp));
}

/*
 * Whether the frame pointer is that of the interpreted frame itself. Between two methods it is an
 * outer frame's, perhaps beyond compiled ones, and that frame is then in a call.
 */
static bool is_running(struct hotspot_stepper *stepper, const struct hotspot_frame *frame)
{
	enum hotspot_codelet_kind codelet;

	if (!has_whole_frame(stepper, frame))
		return false;
	if (frame->has_called_java || !word_at(stepper, frame->fp - LAST_SP_DEPTH))
		return true;
	codelet = hotspot_stubs_find_codelet(&stepper->stubs, frame->pc);
	return codelet == CODELET_CALL || codelet == CODELET_DEOPT;
}

static int32_t find_bci(const struct hotspot_method *method, uint64_t bcp)
{
	return bcp - method->bytecode <= method->bytecode_size ? (int32_t)(bcp - method->bytecode)
							       : HOTSPOT_NO_BCI;
}

/* Sets no method if the frame's pointer to its bytecode is not within that of the method. */
static struct hotspot_call read_call(struct hotspot_stepper *stepper,
				     const struct hotspot_frame *frame, bool *is_contradicted)
{
	const struct hotspot_machine *machine = machine_of(stepper);
	struct hotspot_method *method =
		hotspot_methods_find(&stepper->methods, word_at(stepper, frame->fp - METHOD_DEPTH));
	int32_t saved, current;

	*is_contradicted = false;
	if (!method || !method->bytecode_size)
		return (struct hotspot_call){ true, method, HOTSPOT_NO_BCI };
	saved = find_bci(method, word_at(stepper, frame->fp - machine->bcp_depth));
	current = find_bci(method, register_of(frame, machine->bcp));
	*is_contradicted = saved == HOTSPOT_NO_BCI;
	return (struct hotspot_call){ true, *is_contradicted ? NULL : method,
				      current == HOTSPOT_NO_BCI ? saved : current };
}

struct hotspot_call hotspot_step_find_call(struct hotspot_stepper *stepper,
					   const struct hotspot_frame *frame)
{
	struct hotspot_method *entered = NULL;
	bool is_contradicted;

	if (is_running(stepper, frame))
		return read_call(stepper, frame, &is_contradicted);
	if (frame->is_interrupted &&
	    hotspot_stubs_find_codelet(&stepper->stubs, frame->pc) == CODELET_ENTRY)
		entered = hotspot_methods_find(&stepper->methods,
					       register_of(frame, machine_of(stepper)->method));
	return (struct hotspot_call){ entered, entered };
}

bool hotspot_step_is_exact(struct hotspot_stepper *stepper, const struct hotspot_frame *frame)
{
	if (frame->kind == HOTSPOT_INTERPRETED)
		return is_running(stepper, frame);
	return frame->kind == HOTSPOT_CALL_STUB || frame->scope;
}

enum hotspot_step hotspot_step_leave_whole(struct hotspot_stepper *stepper,
					   const struct hotspot_frame *frame,
					   struct hotspot_frame *caller)
{
	if (frame->kind == HOTSPOT_INTERPRETED)
		*caller =
			above_interpreted(frame->fp, word_at(stepper, frame->fp - SENDER_SP_DEPTH));
	else if (frame->kind == HOTSPOT_CALL_STUB)
		*caller = above_record(frame->fp);
	else if (frame->blob && frame->blob->frame_size)
		*caller = above_frame(frame, 0);
	else
		return STEP_FAILED;
	return hotspot_step_arrive(stepper, frame, caller);
}

static bool is_native_code(const struct hotspot_stepper *stepper, uint64_t address)
{
	const struct mapping *mapping = space_find(stepper->vm.sample.event->sample.space, address);

	return mapping && mapping->kind == FRAME_USER;
}

static bool is_upcall(const struct hotspot_frame *frame)
{
	return frame->kind == HOTSPOT_STUB && strcasestr(frame->blob->name, "upcall");
}

bool hotspot_step_may_call(struct hotspot_stepper *stepper, const struct hotspot_frame *caller,
			   const struct hotspot_frame *frame)
{
	switch (caller->kind) {
	case HOTSPOT_NATIVE:
		return !is_java(frame) && is_native_code(stepper, caller->pc);
	case HOTSPOT_UNKNOWN:
		return false;
	case HOTSPOT_INTERPRETED:
		return !is_java(frame) || has_whole_frame(stepper, caller);
	case HOTSPOT_COMPILED:
		return !is_java(frame) || caller->scope || is_wrapper(caller);
	case HOTSPOT_STUB:
		return !is_java(frame) || is_upcall(caller);
	default:
		return true;
	}
}

bool hotspot_step_is_confirmed(struct hotspot_stepper *stepper, struct hotspot_frame frame)
{
	for (unsigned i = 0; i < CONFIRMING_STEPS; i++) {
		struct hotspot_frame caller;
		bool is_contradicted = false;
		enum hotspot_step step;

		if (frame.kind == HOTSPOT_NATIVE || is_upcall(&frame))
			return true;
		if (frame.kind == HOTSPOT_BARRIER)
			return frame.has_called_java;
		if (frame.kind == HOTSPOT_INTERPRETED) {
			if (!is_running(stepper, &frame))
				return false;
			read_call(stepper, &frame, &is_contradicted);
		}
		step = is_contradicted ? STEP_FAILED
				       : hotspot_step_leave_whole(stepper, &frame, &caller);
		if (step != STEP_TAKEN)
			return step == STEP_NOT_COPIED;
		if (!hotspot_step_may_call(stepper, &caller, &frame))
			return i && caller.kind == HOTSPOT_UNKNOWN;
		frame = caller;
	}
	return true;
}
