#include "runtimes/runtime_set.h"

static void forget(struct runtime_instance *instance)
{
	if (instance->state)
		instance->build->runtime->free_state(TAKE(instance->state));
}

void runtime_set_forget(struct runtime_set *set)
{
	vector_for_each(instance, &set->instances)
		forget(instance);
}

static void release(struct runtime_instance *instance)
{
	forget(instance);
	image_release(instance->image);
}

void runtime_set_deinit(struct runtime_set *set)
{
	vector_for_each(instance, &set->instances)
		release(instance);
	vector_deinit(&set->instances);
}

static struct error *add(struct runtime_set *set, struct runtime_instance instance)
{
	instance.state = NULL;
	TRY_ALLOC(vector_push(&set->instances, instance));
	image_hold(instance.image);
	return NULL;
}

struct error *runtime_set_map(struct runtime_set *set, const struct mapping_event *mapping,
			      struct image *image, const struct runtime_build *builds)
{
	size_t kept = 0;

	vector_for_each(instance, &set->instances) {
		if (instance->code_address - mapping->start < mapping->end - mapping->start &&
		    (builds || image != instance->image))
			release(instance);
		else
			set->instances.items[kept++] = *instance;
	}
	set->instances.count = kept;
	for (const struct runtime_build *build = builds; build; build = build->next) {
		struct runtime_instance instance = { build, image, mapping->module };

		if (runtime_build_locate(build, mapping, &instance.code_address))
			TRY(add(set, instance));
	}
	return NULL;
}

struct error *runtime_set_inherit(struct runtime_set *set, const struct runtime_set *parent)
{
	vector_for_each(instance, &parent->instances)
		TRY(add(set, *instance));
	return NULL;
}

static bool claims(const struct runtime_instance *instance, const struct frame *frame,
		   uint64_t address)
{
	const struct runtime *runtime = instance->build->runtime;

	address -= frame->is_return;
	if (address - instance->code_address < instance->build->description.code_size)
		return true;
	return frame->kind == FRAME_JIT && runtime->claims_generated &&
	       runtime->claims_generated(instance->state, address);
}

static enum hook_answer find_layout(struct unwind_hook *hook, const struct hook_frame *frame,
				    unsigned attempt, struct frame_layout *layout)
{
	vector_for_each(instance, &container_of(hook, struct runtime_set, hook)->instances) {
		const struct runtime *runtime = instance->build->runtime;
		enum hook_answer answer = HOOK_DECLINES;

		if (runtime->find_layout && claims(instance, frame->frame, frame->address))
			answer = runtime->find_layout(instance->state, frame, attempt, layout);
		if (answer != HOOK_DECLINES)
			return answer;
	}
	return HOOK_DECLINES;
}

static bool knows_code(const struct unwind_hook *hook, uint64_t address)
{
	vector_for_each(instance, &container_of(hook, struct runtime_set, hook)->instances) {
		const struct runtime *runtime = instance->build->runtime;

		if (runtime->knows_code && runtime->knows_code(instance->state, address))
			return true;
	}
	return false;
}

static bool owns_record(struct unwind_hook *hook, uint64_t stack_pointer, uint64_t record)
{
	vector_for_each(instance, &container_of(hook, struct runtime_set, hook)->instances) {
		const struct runtime *runtime = instance->build->runtime;

		if (runtime->owns_record &&
		    runtime->owns_record(instance->state, stack_pointer, record))
			return true;
	}
	return false;
}

static bool has_say_in_unwinding(const struct runtime *runtime)
{
	return runtime->find_layout || runtime->knows_code || runtime->owns_record;
}

struct unwind_hook *runtime_set_hook(struct runtime_set *set)
{
	vector_for_each(instance, &set->instances) {
		if (has_say_in_unwinding(instance->build->runtime))
			return &set->hook;
	}
	return NULL;
}

/* Gives what the walker @number has put in @calls; an empty cursor if it has no section. */
static struct cursor find_section(struct cursor calls, uint32_t number)
{
	while (!calls.failed) {
		uint32_t found = cursor_u32(&calls), size = cursor_u32(&calls);
		const void *bytes = cursor_bytes(&calls, size);

		if (bytes && found == number && (uintptr_t)bytes % sizeof(uint64_t) == 0)
			return cursor_over(bytes, size);
	}
	return cursor_over(NULL, 0);
}

struct error *runtime_set_begin(struct runtime_set *set, const struct runtime_sample *sample)
{
	struct runtime_sample own = *sample;

	set->hook =
		(struct unwind_hook){ find_layout, knows_code, owns_record, .defers_rules = true };
	vector_for_each(instance, &set->instances) {
		const struct runtime *runtime = instance->build->runtime;

		set->hook.defers_rules &= runtime->defers_rules || !has_say_in_unwinding(runtime);
		own.calls = find_section(sample->calls, runtime->language);
		TRY(runtime->begin(instance, &own));
	}
	return NULL;
}

static struct error *expand(struct runtime_set *set, uint32_t hidden,
			    const struct native_frame *native, frame_list *frames)
{
	size_t before = frames->count;

	vector_for_each(instance, &set->instances) {
		const struct runtime *runtime = instance->build->runtime;

		if (frames->count == before && !(hidden & BIT(runtime->language)) &&
		    claims(instance, native->frame, native->address))
			TRY(runtime->expand(instance->state, native, frames));
	}
	return NULL;
}

struct error *runtime_set_expand(struct runtime_set *set, uint32_t hidden, struct unwound *unwound,
				 frame_list *frames)
{
	const struct frame_position *positions = unwound->positions;
	struct stack *stack = &unwound->stack;

	vector_for_each(instance, &set->instances) {
		const struct runtime *runtime = instance->build->runtime;

		if (runtime->survey && !(hidden & BIT(runtime->language)))
			TRY(runtime->survey(instance->state, unwound));
	}
	frames->count = 0;
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct native_frame native = {
			.frame = stack->frames[i],
			.address = positions[i].address,
			.stack_start = positions[i].stack_pointer,
			.stack_end = i + 1 < stack->depth ? positions[i + 1].stack_pointer : 0,
		};
		size_t before = frames->count;

		TRY(expand(set, hidden, &native, frames));
		if (frames->count == before)
			TRY_ALLOC(vector_push(frames, stack->frames[i]));
	}
	stack->frames = frames->items;
	stack->depth = frames->count;
	unwound->positions = NULL;
	return NULL;
}

static const struct runtime_build *
build_in(const struct runtime_set *set, const struct runtime *runtime, const struct module *module)
{
	if (!set)
		return NULL;
	vector_for_each(instance, &set->instances) {
		if (instance->build->runtime == runtime && instance->module == module)
			return instance->build;
	}
	return NULL;
}

void runtime_set_mark_machinery(const struct runtime_set *set, struct frame *frame)
{
	const struct runtime *runtime;

	if (frame->language || frame->kind == FRAME_KERNEL)
		return;
	for (size_t i = 0; !frame->machinery && (runtime = runtime_at(i)); i++) {
		if (runtime->find_machinery)
			frame->machinery = runtime->find_machinery(
				build_in(set, runtime, frame->module), frame);
	}
}
