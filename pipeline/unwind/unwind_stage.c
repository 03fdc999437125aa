#include "pipeline/unwind/unwind_stage.h"

#include <errno.h>

#include "pipeline/track/proc_sync.h"
#include "pipeline/unwind/data_mapping.h"
#include "pipeline/unwind/generated_code.h"
#include "pipeline/unwind/given_frames.h"
#include "pipeline/unwind/kernel_frames.h"
#include "pipeline/unwind/stack_holes.h"

struct unwind_stage {
	struct stage stage;
	const struct pipeline_options *options;
	struct catalog *catalog;
	struct store *store;
	struct unwinder *unwinder;
	enum arch arch;
	bool has_announced_vdso[ARCH_COUNT];
	struct kernel_frames kernel;
	struct generated_code code;
	struct runtime_memory memory;
	struct proc_sync proc_sync;
	struct stack_holes holes;
	frame_list frames;
	frame_list variants;
};

static struct error *walk_snapshot(struct unwind_stage *unwind, const struct event *event,
				   struct unwound *user)
{
	const struct sample *sample = &event->sample;
	const struct runtime_sample for_runtimes = {
		.time_ns = event->time_ns,
		.snapshot = sample->snapshot,
		.calls = cursor_over(sample->calls, sample->calls_size),
		.memory = &unwind->memory,
		.catalog = unwind->catalog,
		.event = event,
		.find_mapping = data_mapping_find,
		.hidden_languages = unwind->options->languages.hidden,
	};

	if (sample->runtimes) {
		TRY(runtime_set_begin(sample->runtimes, &for_runtimes));
		unwinder_set_hook(unwind->unwinder, runtime_set_hook(sample->runtimes));
	}
	TRY(unwinder_walk(unwind->unwinder, sample->space, sample->snapshot,
			  unwind->options->max_stack ?: STACK_MAX_DEPTH, user));
	if (sample->jit)
		TRY(unwinder_check_entries(unwind->unwinder, sample->space, sample->snapshot->arch,
					   user));
	if (!sample->runtimes)
		return NULL;
	return runtime_set_expand(sample->runtimes, unwind->options->languages.hidden, user,
				  &unwind->frames);
}

static struct error *unwind_user(struct unwind_stage *unwind, const struct event *event,
				 struct unwound *user)
{
	const struct sample *sample = &event->sample;
	const struct address_chain chain = { unwind->arch, sample->user_chain, sample->user_depth,
					     sample->user_chain_end, sample->link_register };

	generated_code_prepare(&unwind->code, event);
	unwinder_set_hook(unwind->unwinder, NULL);
	if (sample->snapshot)
		TRY(walk_snapshot(unwind, event, user));
	else if (sample->chain_kind != CHAIN_UNCHECKED)
		TRY(unwinder_keep_chain(unwind->unwinder, sample->space, &chain,
					sample->chain_kind == CHAIN_OF_CALLS, user));
	else
		TRY(unwinder_check_chain(unwind->unwinder, sample->space, &chain, user));
	generated_code_review(&unwind->code, &user->stack);
	return code_pages_announce(&unwind->code.pages, event->time_ns, &unwind->stage);
}

/* Only the recorder could tell which variant of some generated code a sample met. */
static struct error *keep_variants(struct unwind_stage *unwind, const struct stack *recorded,
				   struct stack *stack)
{
	CLEANUP(map_deinit) struct map by_address = { 0 };

	for (uint32_t i = 0; i < recorded->depth; i++) {
		const struct frame *frame = recorded->frames[i];

		if (frame->kind == FRAME_JIT)
			TRY_ALLOC(map_set(&by_address, frame->offset, frame));
	}
	TRY_ALLOC(vector_extend(&unwind->variants, stack->depth));
	for (uint32_t i = 0; i < stack->depth; i++) {
		struct frame *frame = stack->frames[i];

		if (frame->kind == FRAME_JIT)
			frame = map_get(&by_address, frame->offset) ?: frame;
		unwind->variants.items[i] = frame;
	}
	stack->frames = unwind->variants.items;
	return NULL;
}

/* A raw recording also has the stack that the recorder made, which may have known more. */
static bool prefers_recorded(const struct sample *sample, const struct stack *unwound)
{
	const struct stack *recorded = &sample->stack;

	if (unwound->end == STACK_NO_MODULE)
		return true;
	if (sample->runtimes && unwound->end == STACK_ROOT)
		return false;
	/* The recorder may have had unwind information from a jitdump file. */
	if (stack_has_kind(recorded, FRAME_JIT) && recorded->end == STACK_ROOT)
		return true;
	return !sample->runtimes && stack_has_kind(recorded, FRAME_INTERPRETED);
}

static struct error *make_stack(struct unwind_stage *unwind, struct event *event)
{
	struct sample *sample = &event->sample;
	struct unwound user;

	TRY(unwind_user(unwind, event, &user));
	if (sample->has_stack && prefers_recorded(sample, &user.stack))
		return NULL;
	if (sample->has_stack && stack_has_kind(&sample->stack, FRAME_JIT))
		TRY(keep_variants(unwind, &sample->stack, &user.stack));
	sample->has_stack = true;
	sample->stack = user.stack;
	return sample->kernel_depth ? kernel_frames_prepend(&unwind->kernel, sample) : NULL;
}

static struct error *make_given_stack(struct unwind_stage *unwind, struct sample *sample)
{
	TRY_ALLOC(vector_extend(&unwind->frames, sample->user_depth));
	sample->stack =
		(struct stack){ unwind->frames.items, sample->user_depth, sample->user_chain_end };
	sample->has_stack = true;
	return given_frames_make(unwind->catalog, sample, unwind->kernel.kernel,
				 unwind->frames.items);
}

static struct error *make_unsampled_stack(struct unwind_stage *unwind, struct sample *sample)
{
	struct catalog *catalog = unwind->catalog;
	const struct frame key = { catalog_module(catalog, NAME_UNSAMPLED, NULL),
				   .kind = FRAME_UNMAPPED };
	struct frame *frame = key.module ? catalog_frame(catalog, &key) : NULL;

	TRY_ALLOC(frame && vector_extend(&unwind->frames, 1));
	frame->symbol = catalog_symbol(catalog, key.module, NAME_UNSAMPLED, 0);
	TRY_ALLOC(frame->symbol);
	unwind->frames.items[0] = frame;
	sample->stack = (struct stack){ unwind->frames.items, 1, STACK_ROOT };
	sample->has_stack = true;
	return NULL;
}

static struct error *unwind_sample(struct unwind_stage *unwind, struct event *event)
{
	const struct pipeline_options *options = unwind->options;
	struct sample *sample = &event->sample;

	if (sample->chain_kind == CHAIN_UNWOUND)
		TRY(make_given_stack(unwind, sample));
	else if (sample->snapshot || !sample->has_stack)
		TRY(make_stack(unwind, event));
	stack_limit(&sample->stack, options->max_stack);
	stack_skip(&sample->stack, options->skip);
	return NULL;
}

static struct error *take_sample(struct unwind_stage *unwind, struct event *event)
{
	struct sample *sample = &event->sample;
	bool has_new_mappings = false;

	if (unlikely(sample->is_unsampled))
		return make_unsampled_stack(unwind, sample);
	if (sample->chain_kind == CHAIN_TO_NAME)
		return make_given_stack(unwind, sample);
	unwind->memory.pid = event->pid;
	if (sample->runtimes)
		TRY(runtime_memory_begin(&unwind->memory, event->tid, sample->memory_log,
					 sample->memory_log_size));
	TRY(unwind_sample(unwind, event));
	if (!unwind->options->is_live)
		return NULL;
	TRY(proc_sync_check_sample(&unwind->proc_sync, event, &has_new_mappings));
	if (has_new_mappings) {
		sample->has_stack = false;
		TRY(unwind_sample(unwind, event));
	}
	if (sample->runtimes) {
		sample->memory_log = unwind->memory.log.bytes;
		sample->memory_log_size = unwind->memory.log.size;
	}
	return stack_holes_take(&unwind->holes, event);
}

static struct error *take_code(struct unwind_stage *unwind, const struct event *event)
{
	const struct code_event *code = &event->code;
	OWNED(error_free) struct error *error = NULL;

	if (!code->module)
		return generated_code_add(&unwind->code, event);
	error = store_add(unwind->store, code->module, code->bytes, code->size);
	return error && error->code == ENOMEM ? TAKE(error) : NULL;
}

/* No other machine has this kernel's vdso, so a sink that keeps snapshots needs its bytes. */
static struct error *announce_vdso(struct unwind_stage *unwind, const struct event *event)
{
	const struct mapping_event *mapping = &event->mapping;
	struct event code = { .type = EVENT_CODE, .time_ns = event->time_ns };

	if (!mapping->image || unwind->has_announced_vdso[mapping->image->arch] ||
	    strcmp(mapping->module->path, MODULE_VDSO) != 0)
		return NULL;
	unwind->has_announced_vdso[mapping->image->arch] = true;
	code.code = (struct code_event){ .module = mapping->module,
					 .bytes = mapping->image->memory,
					 .size = mapping->image->file_size };
	return stage_pass(&unwind->stage, &code);
}

static struct error *follow(struct unwind_stage *unwind, const struct event *event)
{
	if (event->type == EVENT_HEADER) {
		unwind->arch = event->header.arch;
		unwinder_set_pointer_auth_mask(unwind->unwinder, event->header.pointer_auth_mask);
		if (unwind->options->is_live && strcmp(event->header.backend, "perf") == 0)
			unwind->holes.stack_bytes = event->header.stack_bytes;
	}
	if (event->type == EVENT_CODE)
		TRY(take_code(unwind, event));
	if (event->type == EVENT_MAPPING)
		TRY(announce_vdso(unwind, event));
	TRY(kernel_frames_follow(&unwind->kernel, event));
	return unwind->options->is_live ? proc_sync_follow(&unwind->proc_sync, event) : NULL;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct unwind_stage *unwind = container_of(stage, struct unwind_stage, stage);

	TRY(event->type == EVENT_SAMPLE ? take_sample(unwind, event) : follow(unwind, event));
	return stage_pass(stage, event);
}

static struct error *forget_frames(struct stage *stage)
{
	unwinder_forget(container_of(stage, struct unwind_stage, stage)->unwinder);
	return NULL;
}

static void free_stage(struct stage *stage)
{
	struct unwind_stage *unwind = container_of(stage, struct unwind_stage, stage);

	unwinder_free(unwind->unwinder);
	kernel_frames_deinit(&unwind->kernel);
	code_pages_deinit(&unwind->code.pages);
	runtime_memory_deinit(&unwind->memory);
	proc_sync_deinit(&unwind->proc_sync);
	stack_holes_deinit(&unwind->holes);
	vector_deinit(&unwind->frames);
	vector_deinit(&unwind->variants);
	free(unwind);
}

struct stage *unwind_stage_new(struct tracker *tracker)
{
	OWNED(free) struct unwind_stage *unwind = malloc(sizeof(*unwind));

	if (!unwind)
		return NULL;
	*unwind = (struct unwind_stage){
		.stage = { .take = take, .free = free_stage, .forget_frames = forget_frames },
		.options = tracker->options,
		.catalog = tracker->catalog,
		.store = tracker->store,
		.kernel.catalog = tracker->catalog,
		.memory.is_live = tracker->options->is_live,
		.proc_sync = { tracker, &unwind->stage },
	};
	code_pages_init(&unwind->code.pages, tracker->options->is_live);
	unwind->unwinder = unwind->code.unwinder = unwinder_new(
		tracker->catalog, tracker->store, &unwind->code.pages.source, runtime_extensions());
	return unwind->unwinder ? &TAKE(unwind)->stage : NULL;
}
