/* The unwind stage makes one stack of a sample's kernel chain and its snapshot or user chain. */
#include <errno.h>

#include "modules/jit/jit.h"
#include "pipeline/pipeline.h"
#include "pipeline/track/hosts.h"
#include "pipeline/unwind/code_pages.h"
#include "unwind/unwinder.h"

/* How long anonymous code is taken to stay as it was read. */
#define CODE_LIFETIME_NS NS_PER_S
/* The same, once a process has said that it has loaded more. */
#define SHORT_CODE_LIFETIME_NS (10 * NS_PER_MS)
/* Once a sample is in code that is newer than the copy. */
#define LACKING_CODE_LIFETIME_NS NS_PER_MS
/* Once a stack has ended in it, perhaps because it has been replaced. */
#define DOUBTED_CODE_LIFETIME_NS (50 * NS_PER_MS)

struct unwind_stage {
	struct stage stage;
	const struct pipeline *pipeline;
	struct unwinder *unwinder;
	enum arch arch;
	const struct module *kernel;
	struct space *kernel_space; /* NULL unless the source tells where the kernel's code is */
	uint64_t kernel_tag;
	uint64_t kernel_ones; /* the bits to set, to strip a kernel address of its signature */
	struct code_pages code;
	uint64_t code_expiry_ns;
	uint64_t code_cleared_ns;
	bool has_announced_vdso;
	struct hosts hosts;
	VECTOR(struct frame *) frames;
	VECTOR(struct frame *) variants;
};

/* This goes by the events' times, so that a replay forgets code when the recorder did. */
static void expire_code(struct unwind_stage *unwind, uint64_t time_ns)
{
	if (likely(time_ns < unwind->code_expiry_ns))
		return;
	unwind->code_expiry_ns = time_ns + CODE_LIFETIME_NS;
	unwind->code_cleared_ns = time_ns;
	unwinder_expire(unwind->unwinder);
	code_pages_expire(&unwind->code);
}

static void shorten_code_life(struct unwind_stage *unwind, uint64_t lifetime_ns)
{
	unwind->code_expiry_ns = MIN(unwind->code_expiry_ns, unwind->code_cleared_ns + lifetime_ns);
}

/* The part of an excerpt that is generated code, which may be empty. */
static struct code_event generated_part(const struct space *space,
					const struct code_excerpt *excerpt)
{
	uint64_t start = excerpt->address, end = start + CODE_EXCERPT_SIZE;
	const struct mapping *first = space_find(space, start), *last = space_find(space, end - 1);

	if (!first || first->kind != FRAME_JIT)
		start = last && last->kind == FRAME_JIT ? last->start : end;
	else if (!last || last->kind != FRAME_JIT)
		end = first->end;
	return (struct code_event){ .address = start,
				    .bytes = excerpt->bytes + (start - excerpt->address),
				    .size = end - start };
}

/* A function may reach into the pages on either side, so those are forgotten too. */
static void forget_code_near(struct unwind_stage *unwind, uint64_t address)
{
	uint64_t page = address - address % SNAPSHOT_PAGE_SIZE;
	uint64_t start = excess(page, SNAPSHOT_PAGE_SIZE), end = page + 2 * SNAPSHOT_PAGE_SIZE;

	code_pages_expire_range(&unwind->code, start, end);
	unwinder_expire_range(unwind->unwinder, start, end);
}

/* Makes the copy of the code agree with what the sample has brought. */
static void take_excerpts(struct unwind_stage *unwind, const struct sample *sample)
{
	bool has_changed = false;

	for (uint32_t i = 0; i < sample->excerpt_count; i++) {
		const struct code_event code = generated_part(sample->space, &sample->excerpts[i]);

		if (!code_pages_match(&unwind->code, &code)) {
			forget_code_near(unwind, code.address + code.size / 2);
			has_changed = true;
		}
	}
	for (uint32_t i = 0; has_changed && i < sample->excerpt_count; i++) {
		const struct code_event code = generated_part(sample->space, &sample->excerpts[i]);

		code_pages_patch(&unwind->code, &code);
	}
}

static void prepare_code(struct unwind_stage *unwind, const struct event *event)
{
	const struct snapshot *snapshot = event->sample.snapshot;
	struct code_pages *code = &unwind->code;

	code->jit = event->sample.jit;
	code->time_ns = event->time_ns;
	code->pid = event->pid;
	code->tid = event->tid;
	if (code->jit && jit_pass_time(event->sample.jit, event->time_ns))
		shorten_code_life(unwind, SHORT_CODE_LIFETIME_NS);
	if (code->jit && code->is_live && snapshot && !event->sample.excerpt_count &&
	    code_pages_lack(code,
			    snapshot->registers[arch_registers(snapshot->arch)->program_counter]))
		shorten_code_life(unwind, LACKING_CODE_LIFETIME_NS);
	expire_code(unwind, event->time_ns);
	if (code->jit && event->sample.space)
		take_excerpts(unwind, &event->sample);
}

static struct error *walk_snapshot(struct unwind_stage *unwind, const struct event *event,
				   struct unwound *user)
{
	uint32_t max_stack = unwind->pipeline->options.max_stack;
	struct host *host = hosts_find(&unwind->hosts, event->pid);
	struct unwind_hook *hook = NULL;

	if (host)
		TRY(host_begin(host, event, unwind->pipeline->catalog, &hook));
	unwinder_set_hook(unwind->unwinder, hook);
	TRY(unwinder_walk(unwind->unwinder, event->sample.space, event->sample.snapshot,
			  max_stack ? max_stack : STACK_MAX_DEPTH, user));
	if (event->sample.jit)
		TRY(unwinder_check_entries(unwind->unwinder, event->sample.space,
					   event->sample.snapshot->arch, user));
	return host ? hosts_expand(&unwind->hosts, host, user) : NULL;
}

static struct error *unwind_user(struct unwind_stage *unwind, const struct event *event,
				 struct unwound *user)
{
	const struct sample *sample = &event->sample;
	const struct address_chain chain = { unwind->arch, sample->user_chain, sample->user_depth,
					     sample->user_chain_end, sample->link_register };

	prepare_code(unwind, event);
	if (sample->snapshot)
		TRY(walk_snapshot(unwind, event, user));
	else if (sample->chain_kind != CHAIN_UNCHECKED)
		TRY(unwinder_keep_chain(unwind->unwinder, sample->space, &chain,
					sample->chain_kind == CHAIN_OF_CALLS, user));
	else
		TRY(unwinder_check_chain(unwind->unwinder, sample->space, &chain, user));
	if (user->stack.end == STACK_NO_RULE && user->stack.depth &&
	    user->stack.frames[user->stack.depth - 1]->kind == FRAME_JIT)
		shorten_code_life(unwind, DOUBTED_CODE_LIFETIME_NS);
	return code_pages_announce(&unwind->code, event->time_ns, &unwind->stage);
}

static struct error *map_kernel_code(struct unwind_stage *unwind, const struct mapping_event *code)
{
	if (!unwind->kernel_space)
		unwind->kernel_space = space_new(&unwind->kernel_tag);
	TRY_ALLOC(unwind->kernel_space);
	/* Code in no mapping goes with the kernel itself, whose mapping has only its main text. */
	if (strcmp(code->module->path, MODULE_KERNEL) == 0)
		unwind->kernel = code->module;
	return space_map(&unwind->kernel_space, &(struct mapping){ .start = code->start,
								   .end = code->end,
								   .kind = FRAME_KERNEL,
								   .module = code->module });
}

static struct frame *kernel_frame(const struct unwind_stage *unwind, uint64_t address,
				  bool is_return)
{
	const struct mapping *mapping =
		unwind->kernel_space ? space_find(unwind->kernel_space, address) : NULL;

	return catalog_frame(unwind->pipeline->catalog,
			     &(struct frame){ .module = mapping ? mapping->module : unwind->kernel,
					      .offset = address,
					      .kind = FRAME_KERNEL,
					      .method = FOUND_BY_KERNEL,
					      .is_return = is_return });
}

static struct error *prepend_kernel(struct unwind_stage *unwind, struct sample *sample)
{
	struct catalog *catalog = unwind->pipeline->catalog;
	struct stack *stack = &sample->stack;
	struct frame **frames;

	if (!unwind->kernel)
		unwind->kernel = catalog_module(catalog, MODULE_KERNEL, NULL);
	TRY_ALLOC(unwind->kernel &&
		  vector_reserve(&unwind->frames, (size_t)sample->kernel_depth + stack->depth));
	frames = unwind->frames.items;
	for (uint32_t i = 0; i < sample->kernel_depth; i++) {
		uint64_t address = sample->kernel_chain[i] | unwind->kernel_ones;

		frames[i] = kernel_frame(unwind, address,
					 i > 0 && sample->chain_kind != CHAIN_OF_CALLS);
		TRY_ALLOC(frames[i]);
	}
	for (uint32_t i = 0; i < stack->depth; i++)
		frames[sample->kernel_depth + i] = stack->frames[i];
	stack->frames = frames;
	stack->depth += sample->kernel_depth;
	return NULL;
}

static bool has_kind(const struct stack *stack, enum frame_kind kind)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		if (stack->frames[i]->kind == kind)
			return true;
	}
	return false;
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

static struct error *make_stack(struct unwind_stage *unwind, struct event *event)
{
	struct sample *sample = &event->sample;
	struct unwound user;

	TRY(unwind_user(unwind, event, &user));
	/*
	 * A recording keeps the stack that it had with each snapshot: for want of a file here, and
	 * for what only the live process could tell of its interpreter.
	 */
	if (sample->has_stack &&
	    (user.stack.end == STACK_NO_MODULE || has_kind(&sample->stack, FRAME_INTERPRETED)))
		return NULL;
	if (sample->has_stack && has_kind(&sample->stack, FRAME_JIT)) {
		/* The recorder may have had unwind information from a jitdump file. */
		if (sample->stack.end == STACK_ROOT)
			return NULL;
		TRY(keep_variants(unwind, &sample->stack, &user.stack));
	}
	sample->has_stack = true;
	sample->stack = user.stack;
	return sample->kernel_depth ? prepend_kernel(unwind, sample) : NULL;
}

static struct error *count_32_bit_sample(struct unwind_stage *unwind, const struct event *event)
{
	struct event loss = { .type = EVENT_LOSS,
			      .time_ns = event->time_ns,
			      .loss = { LOSS_32_BIT_CALLERS, 1 } };

	return stage_pass(&unwind->stage, &loss);
}

static void skip_frames(struct stack *stack, uint32_t count)
{
	count = MIN(count, stack->depth);
	if (!count)
		return;
	stack->frames += count;
	stack->depth -= count;
}

static struct error *make_unsampled_stack(struct unwind_stage *unwind, struct sample *sample)
{
	struct catalog *catalog = unwind->pipeline->catalog;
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

static struct error *take_sample(struct unwind_stage *unwind, struct event *event)
{
	uint32_t max_stack = unwind->pipeline->options.max_stack;
	struct sample *sample = &event->sample;

	if (unlikely(sample->is_unsampled))
		return make_unsampled_stack(unwind, sample);
	if (!sample->has_stack && sample->snapshot && arch_is_32_bit(sample->snapshot->arch))
		TRY(count_32_bit_sample(unwind, event));
	if (sample->snapshot || !sample->has_stack)
		TRY(make_stack(unwind, event));
	if (max_stack && sample->stack.depth > max_stack) {
		sample->stack.depth = max_stack;
		sample->stack.end = STACK_DEPTH_LIMIT;
		sample->stack.needed_bytes = 0;
	}
	skip_frames(&sample->stack, unwind->pipeline->options.skip);
	return NULL;
}

static struct error *take_code(struct unwind_stage *unwind, const struct event *event)
{
	const struct code_event *code = &event->code;
	OWNED(error_free) struct error *error = NULL;

	if (!code->module) {
		expire_code(unwind, event->time_ns);
		unwinder_expire_range(unwind->unwinder, code->address, code->address + code->size);
		return code_pages_add(&unwind->code, event);
	}
	error = store_add(unwind->pipeline->store, code->module, code->bytes, code->size);
	return error && error->code == ENOMEM ? TAKE(error) : NULL;
}

/* No other machine has this kernel's vdso, so a sink that keeps snapshots needs its bytes. */
static struct error *announce_vdso(struct unwind_stage *unwind, const struct event *event)
{
	const struct mapping_event *mapping = &event->mapping;
	struct event code = { .type = EVENT_CODE, .time_ns = event->time_ns };

	if (unwind->has_announced_vdso || !mapping->image ||
	    strcmp(mapping->module->path, MODULE_VDSO) != 0)
		return NULL;
	unwind->has_announced_vdso = true;
	code.code = (struct code_event){ .module = mapping->module,
					 .bytes = mapping->image->memory,
					 .size = mapping->image->file_size };
	return stage_pass(&unwind->stage, &code);
}

/* A kernel address has ones wherever a signature can be. */
static void take_header(struct unwind_stage *unwind, const struct header *header)
{
	uint64_t mask = header->pointer_auth_mask;

	unwind->arch = header->arch;
	unwind->kernel_ones = mask && header->arch == ARCH_ARM64 ? mask | ARM64_TAG_BITS : 0;
	unwinder_set_pointer_auth_mask(unwind->unwinder, mask);
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct unwind_stage *unwind = container_of(stage, struct unwind_stage, stage);
	bool has_changed;

	if (event->type != EVENT_SAMPLE)
		TRY(hosts_follow(&unwind->hosts, event, &has_changed));
	if (event->type == EVENT_SAMPLE)
		TRY(take_sample(unwind, event));
	else if (event->type == EVENT_CODE)
		TRY(take_code(unwind, event));
	else if (event->type == EVENT_MAPPING && event->mapping.kind == FRAME_KERNEL)
		TRY(map_kernel_code(unwind, &event->mapping));
	else if (event->type == EVENT_MAPPING)
		TRY(announce_vdso(unwind, event));
	else if (event->type == EVENT_HEADER)
		take_header(unwind, &event->header);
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
	space_release(unwind->kernel_space);
	code_pages_deinit(&unwind->code);
	hosts_deinit(&unwind->hosts);
	vector_deinit(&unwind->frames);
	vector_deinit(&unwind->variants);
	free(unwind);
}

struct stage *unwind_stage_new(const struct pipeline *pipeline)
{
	OWNED(free) struct unwind_stage *unwind = calloc(1, sizeof(*unwind));

	if (!unwind)
		return NULL;
	unwind->stage =
		(struct stage){ .take = take, .free = free_stage, .forget_frames = forget_frames };
	unwind->pipeline = pipeline;
	code_pages_init(&unwind->code, pipeline->options.is_live);
	unwind->unwinder = unwinder_new(pipeline->catalog, pipeline->store, &unwind->code.source);
	return unwind->unwinder ? &TAKE(unwind)->stage : NULL;
}
