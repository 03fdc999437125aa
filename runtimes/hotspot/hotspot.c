/*
 * The struct runtime of HotSpot, the JVM of OpenJDK. This file is the place to start reading.
 *
 * All of Java's frames are on the native stack, so a copy of that is enough, and there is no
 * walker. When the unwinder comes to generated code, it is given the next native frame in one step.
 * The frames in between are a run, and are found here (caller.h) from HotSpot's own records of its
 * code (code_cache.h), which spares the unwinder an analysis of each. The run's methods and stubs
 * (frames.h) then take the place of its first frame.
 *
 * The records are read from the running process (vm.h), which says where they are (layout.h).
 */
#include "runtimes/hotspot/caller.h"
#include "runtimes/hotspot/frames.h"
#include "runtimes/hotspot/habits.h"

/* With more than this cached, all is read anew. */
#define MAX_CACHE_BYTES (64 * MIB)

/* For a sample. A stack of 8 MiB has no more frames. */
#define MAX_STEPS (512 * KIB)
#define MAX_FRAMES STACK_MAX_DEPTH
#define MAX_READ_BYTES (64 * MIB)

/* Between attempts to read a HotSpot that is still starting. */
#define RETRY_PAUSE_NS NS_PER_MS

struct run {
	uint64_t address, stack_pointer; /* of its first frame */
	size_t frames_end;
};

struct hotspot_state {
	struct hotspot_stepper stepper;
	const struct image *image;
	bool has_layout, is_ready;
	uint64_t next_attempt_ns; /* UINT64_MAX if it will never be ready */

	/* Of the current sample. */
	VECTOR(struct run) runs; /* the innermost first */
	frame_list frames;
	size_t expanded_count;
};

static void free_state(void *state)
{
	struct hotspot_state *hotspot = state;
	struct hotspot_stepper *stepper = &hotspot->stepper;

	hotspot_code_cache_deinit(&stepper->code);
	hotspot_stubs_deinit(&stepper->stubs);
	map_deinit(&stepper->methods.by_address);
	arena_deinit(&stepper->vm.arena);
	vector_deinit(&hotspot->runs);
	vector_deinit(&hotspot->frames);
	free(hotspot);
}

static struct hotspot_state *new_state(const struct runtime_instance *instance)
{
	struct hotspot_state *hotspot = calloc(1, sizeof(*hotspot));
	struct hotspot_vm *vm;

	if (!hotspot)
		return NULL;
	hotspot->image = instance->image;
	vm = hotspot->stepper.methods.vm = hotspot->stepper.stubs.vm = &hotspot->stepper.vm;
	vm->build = container_of(instance->build, struct hotspot_build, common);
	vm->bias = instance->code_address - vm->build->code_address;
	hotspot_code_cache_init(&hotspot->stepper.code, vm);
	return hotspot;
}

static struct error *begin(struct runtime_instance *instance, const struct runtime_sample *sample)
{
	struct hotspot_state *hotspot = instance->state;
	struct hotspot_vm *vm;

	if (hotspot && hotspot->stepper.vm.arena.size > MAX_CACHE_BYTES)
		free_state(TAKE(instance->state));
	TRY_ALLOC(hotspot = instance->state = instance->state ?: new_state(instance));
	vm = &hotspot->stepper.vm;
	TRY_ALLOC(!vm->lacks_memory);
	vm->sample = *sample;
	/* The library takes snapshots that have no time. */
	vm->sample.time_ns = sample->time_ns ?: hotspot_vm_now(vm);
	vm->read_budget = MAX_READ_BYTES;
	hotspot->stepper.budget = MAX_STEPS;
	hotspot->runs.count = hotspot->frames.count = hotspot->expanded_count = 0;
	return NULL;
}

static bool is_hidden(const struct hotspot_state *hotspot)
{
	return hotspot->stepper.vm.sample.hidden_languages & BIT(LANGUAGE_JAVA);
}

static void refuse(struct hotspot_state *hotspot, const char *reason)
{
	struct hotspot_vm *vm = &hotspot->stepper.vm;

	hotspot->next_attempt_ns = UINT64_MAX;
	if (hotspot->image && vm->sample.memory->is_live && !is_hidden(hotspot) &&
	    !atomic_exchange(&vm->build->has_noted_refusal, true))
		notes_add(image_notes(hotspot->image), "Java functions are not shown: %s %s",
			  hotspot->image->path, reason);
}

/* A process that runs generated code has a code cache, unless that code is another compiler's. */
static void prepare(struct hotspot_state *hotspot)
{
	struct hotspot_vm *vm = &hotspot->stepper.vm;
	OWNED(error_free) struct error *error = NULL;

	hotspot->next_attempt_ns = vm->sample.time_ns + RETRY_PAUSE_NS;
	if (!hotspot->has_layout)
		error = hotspot_layout_read(&vm->layout, vm->sample.memory, vm->build, vm->bias);
	hotspot->has_layout = !error;
	hotspot->is_ready = !error && hotspot_code_cache_read_heaps(&hotspot->stepper.code);
	if (hotspot->is_ready)
		hotspot_vm_find_counter(vm);
	else if (error && error->code == ENOTSUP)
		refuse(hotspot, error->message);
	vm->lacks_memory |= error && error->code == ENOMEM;
}

static bool knows_code(const void *state, uint64_t address)
{
	const struct hotspot_state *hotspot = state;

	return hotspot_code_cache_heap(&hotspot->stepper.code, address);
}

static bool claims_generated(const void *state, uint64_t address)
{
	const struct hotspot_state *hotspot = state;

	if (hotspot->is_ready)
		return knows_code(state, address);
	return hotspot->stepper.vm.sample.time_ns >= hotspot->next_attempt_ns;
}

/* These stubs replace a compiled frame with interpreted ones. */
static bool deoptimises(const struct hotspot_frame *frame)
{
	return frame->kind == HOTSPOT_STUB && (strcasestr(frame->blob->name, "Deoptimization") ||
					       strcasestr(frame->blob->name, "UncommonTrap"));
}

/* Leaves @frame at the caller of the run. If Java is hidden, each frame is a run, and stays. */
static enum hotspot_step walk_run(struct hotspot_state *hotspot, struct hotspot_frame *frame)
{
	struct hotspot_stepper *stepper = &hotspot->stepper;
	const bool is_being_deoptimised = deoptimises(frame);
	struct hotspot_frame caller;
	enum hotspot_step step;

	do {
		if (hotspot->frames.count >= MAX_FRAMES)
			return STEP_FAILED;
		step = hotspot_find_caller(stepper, frame, &caller);
		if (!is_hidden(hotspot) &&
		    !hotspot_frames_add(stepper, frame, step == STEP_TAKEN ? &caller : NULL,
					is_being_deoptimised, &hotspot->frames))
			stepper->vm.lacks_memory = true;
		if (step != STEP_FAILED)
			*frame = caller;
	} while (step == STEP_TAKEN && frame->blob && !is_hidden(hotspot));
	return step;
}

/*
 * Where a step fails, the usual rules would follow the frame pointer. Compiled code keeps none, so
 * that would skip callers.
 */
static enum hook_answer find_layout(void *state, const struct hook_frame *native, unsigned attempt,
				    struct frame_layout *layout)
{
	struct hotspot_state *hotspot = state;
	struct hotspot_vm *vm = &hotspot->stepper.vm;
	struct hotspot_frame frame;
	enum hotspot_step step;
	struct run run;

	if (!hotspot->is_ready)
		prepare(hotspot);
	if (!knows_code(state, native->address))
		return HOOK_DECLINES;
	if (attempt)
		return HOOK_ENDS_STACK;
	if (vm->sample.time_ns > vm->unloaded_read_ns)
		hotspot_vm_read_counter(vm);
	frame = hotspot_step_first(&hotspot->stepper, native);
	run = (struct run){ frame.pc, frame.sp };
	step = walk_run(hotspot, &frame);
	run.frames_end = hotspot->frames.count;
	vm->lacks_memory |= !vector_push(&hotspot->runs, run);
	if (step == STEP_FAILED)
		return HOOK_ENDS_STACK;
	layout->caller_stack_pointer = frame.sp;
	layout->return_address_place = frame.pc_place;
	layout->places[abi_of(vm->build->arch)->frame_pointer] = frame.fp_place;
	return frame.pc_place || vm->build->arch == ARCH_ARM64 ? HOOK_PROPOSES : HOOK_ENDS_STACK;
}

static struct error *expand(void *state, const struct native_frame *native, frame_list *frames)
{
	struct hotspot_state *hotspot = state;
	const struct run *run;

	TRY_ALLOC(!hotspot->stepper.vm.lacks_memory);
	if (hotspot->expanded_count == hotspot->runs.count)
		return NULL;
	run = &hotspot->runs.items[hotspot->expanded_count];
	if (run->address != native->address || run->stack_pointer != native->stack_start)
		return NULL;
	for (size_t i = hotspot->expanded_count++ ? run[-1].frames_end : 0; i < run->frames_end;
	     i++)
		TRY_ALLOC(vector_push(frames, hotspot->frames.items[i]));
	return NULL;
}

static enum machinery find_machinery(const struct runtime_build *build, const struct frame *frame)
{
	return build ? MACHINERY_SERVICE : MACHINERY_NONE;
}

const struct runtime hotspot_runtime = {
	.unwinding = { .pops_return = hotspot_pops_return,
		       .accepts_caller = hotspot_returns_to_interpreter },
	.language = LANGUAGE_JAVA,
	.reads_process = true,
	.recognise = hotspot_build_recognise,
	.free_build = hotspot_build_free,
	.begin = begin,
	.free_state = free_state,
	.claims_generated = claims_generated,
	.knows_code = knows_code,
	.find_layout = find_layout,
	.expand = expand,
	.find_machinery = find_machinery,
};
