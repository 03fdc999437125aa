#include "runtimes/hotspot/frames.h"

#define UNKNOWN_NAME "[unknown Java method]"
#define FROZEN_NAME "[frozen Java frames]"
#define TRAMPOLINE_NAME "call trampoline"

/* Patches change a few bytes of this much code. Other code shares few of them. */
#define COMPARED_SIZE 64

static bool add(frame_list *frames, struct frame *frame)
{
	return frame && vector_push(frames, frame);
}

/* A method that has no name still gets a frame, or its caller would seem to do its work. */
static bool add_placeholder(struct hotspot_stepper *stepper, const char *name, frame_list *frames)
{
	return add(frames, hotspot_placeholder_frame(stepper->vm.sample.catalog, name));
}

static bool add_stub(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
		     frame_list *frames)
{
	return add(frames, hotspot_stubs_frame(&stepper->stubs, frame->blob,
					       frame->pc - !frame->is_interrupted));
}

static bool add_interpreted(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
			    bool is_being_deoptimised, frame_list *frames)
{
	const struct hotspot_call call = hotspot_step_find_call(stepper, frame);

	if (!call.is_running)
		return add_stub(stepper, frame, frames);
	/* Until such a frame has been filled in, it has whatever was on the stack before. */
	if (!call.method ||
	    (is_being_deoptimised &&
	     hotspot_stubs_find_codelet(&stepper->stubs, frame->pc) == CODELET_DEOPT))
		return add_placeholder(stepper, UNKNOWN_NAME, frames);
	return add(frames, hotspot_method_frame(stepper->vm.sample.catalog, call.method, call.bci));
}

/* The BPF backend copies the code around the program counter with each sample. */
static bool differs_from_excerpt(struct hotspot_vm *vm, uint64_t address)
{
	const struct sample *sample = &vm->sample.event->sample;
	uint8_t code[COMPARED_SIZE];

	for (uint32_t i = 0; i < sample->excerpt_count; i++) {
		const struct code_excerpt *excerpt = &sample->excerpts[i];
		uint64_t offset = address - excerpt->address;
		size_t differences = 0;

		if (offset > CODE_EXCERPT_SIZE - sizeof(code) ||
		    !hotspot_vm_read(vm, address, code, sizeof(code)))
			continue;
		for (size_t j = 0; j < sizeof(code); j++)
			differences += code[j] != excerpt->bytes[offset + j];
		return differences > sizeof(code) / 2;
	}
	return false;
}

/* Whether the nmethod may have been put there after the sample. */
static bool is_in_doubt(struct hotspot_vm *vm, const struct hotspot_frame *frame)
{
	const struct hotspot_blob *blob = frame->blob;

	if (vm->sample.time_ns < blob->period.start_ns)
		return true;
	if (vm->sample.time_ns >= blob->first_read_ns)
		return false;
	if (frame->scope)
		return blob->predecessor &&
		       hotspot_points_at(&blob->predecessor->points, frame->pc);
	return blob->predecessor || differs_from_excerpt(vm, frame->pc - COMPARED_SIZE / 2);
}

static struct hotspot_scope *find_scope(const struct hotspot_frame *frame)
{
	struct hotspot_blob *blob = frame->blob;
	struct hotspot_scope *scope = frame->scope;

	if (!scope && frame->pc >= blob->body)
		scope = hotspot_points_near(&blob->points, frame->pc);
	return scope ?: &blob->own;
}

/* An nmethod that runs keeps its methods loaded, so their frames are looked up only once. */
static bool add_compiled(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
			 frame_list *frames)
{
	if (is_in_doubt(&stepper->vm, frame))
		return add_placeholder(stepper, UNKNOWN_NAME, frames);
	for (struct hotspot_scope *scope = find_scope(frame); scope; scope = scope->caller) {
		struct hotspot_method *method =
			scope->frame ? NULL
				     : hotspot_methods_find(&stepper->methods, scope->method);

		/* A bci of -1 is the method's entry. */
		if (method && !(scope->frame = hotspot_method_frame(stepper->vm.sample.catalog,
								    method, MAX(scope->bci, 0))))
			return false;
		if (!(scope->frame ? add(frames, scope->frame)
				   : add_placeholder(stepper, UNKNOWN_NAME, frames)))
			return false;
	}
	return true;
}

/* An nmethod ends with stubs that pass its calls on. They are no second call of its method. */
static bool is_in_trampoline(const struct hotspot_frame *frame, const struct hotspot_frame *caller)
{
	return caller && caller->blob == frame->blob && frame->pc >= frame->blob->stubs &&
	       caller->sp - frame->sp <= HOTSPOT_WORD;
}

bool hotspot_frames_add(struct hotspot_stepper *stepper, const struct hotspot_frame *frame,
			const struct hotspot_frame *caller, bool is_being_deoptimised,
			frame_list *frames)
{
	switch (frame->kind) {
	case HOTSPOT_INTERPRETED:
		return add_interpreted(stepper, frame, is_being_deoptimised, frames);
	case HOTSPOT_COMPILED:
		if (is_in_trampoline(frame, caller))
			return add(frames,
				   hotspot_stubs_named_frame(&stepper->stubs, TRAMPOLINE_NAME,
							     frame->blob->stubs));
		return add_compiled(stepper, frame, frames);
	case HOTSPOT_CALL_STUB:
		return add(frames, hotspot_stubs_named_frame(&stepper->stubs,
							     HOTSPOT_CALL_STUB_NAME, frame->pc));
	case HOTSPOT_BARRIER:
		return (frame->has_called_java || add_stub(stepper, frame, frames)) &&
		       add_placeholder(stepper, FROZEN_NAME, frames);
	case HOTSPOT_STUB:
		return add_stub(stepper, frame, frames);
	default:
		return true;
	}
}
