/* simpleperf stores a stack as bare addresses. This stage tells from their names what they are. */
#include "core/text.h"
#include "modules/space.h"
#include "pipeline/replay/stages.h"
#include "runtimes/art/method.h"
#include "runtimes/language.h"

struct simpleperf_stage {
	struct stage stage;
	const struct stored_names *names;
	const struct perf_metadata *metadata;
	struct catalog *catalog;
	VECTOR(struct frame *) replacements; /* by a frame's id; NULL until it has been seen */
	VECTOR(struct frame *) frames;
};

static const char *name_of(const struct frame *frame)
{
	return frame->symbol ? frame->symbol->name : NULL;
}

/*
 * simpleperf copies what ART's JIT says of each method into a file, and names the mapping after it:
 * "PATH_jit_app_cache:START-END", or in older versions a temporary file for each.
 */
static const char *jit_cache_of(const struct frame *frame)
{
	const char *name = text_basename(frame->module->path);

	if (frame->kind != FRAME_JIT)
		return NULL;
	if (strstr(name, "_jit_zygote_cache"))
		return "[JIT zygote cache]";
	if (strstr(name, "_jit_app_cache"))
		return "[JIT app cache]";
	return text_starts_with(name, "TemporaryFile") ? "[JIT cache]" : NULL;
}

/*
 * Sets *@result to the frame to show for @frame. Precompiled methods are in ordinary ELF files, so
 * the name stage finds them, as in any recording.
 */
static struct error *find_java_frame(struct simpleperf_stage *self, struct frame *frame,
				     struct frame **result)
{
	const char *cache = jit_cache_of(frame), *name = name_of(frame);
	bool is_stub = cache && name && !strchr(name, '.');
	struct frame key = *frame;

	*result = frame;
	if (cache) {
		/* A later method may have the same address, but it has another file. */
		key.variant = frame->module->id + 1;
		TRY_ALLOC(key.module = catalog_module(self->catalog, cache, NULL));
	} else if (stored_names_is_dex(self->names, frame->module->path)) {
		key.kind = FRAME_INTERPRETED;
	} else {
		return NULL;
	}
	key.language = is_stub ? LANGUAGE_NATIVE : LANGUAGE_JAVA;
	TRY_ALLOC(*result = catalog_frame(self->catalog, &key));
	if (!name)
		return NULL;
	(*result)->symbol =
		is_stub ? catalog_symbol(self->catalog, key.module, name, SYMBOL_NO_START)
			: method_symbol(self->catalog, name);
	TRY_ALLOC((*result)->symbol);
	return NULL;
}

/* Replaces *@frame if the symbol @map of its process has its address. */
static struct error *apply_symbol_map(struct simpleperf_stage *self, const struct module *map,
				      struct frame **frame)
{
	struct frame key = **frame;

	if (key.symbol || (key.kind != FRAME_UNMAPPED && key.kind != FRAME_JIT))
		return NULL;
	key.module = map;
	key.kind = FRAME_JIT;
	TRY(stored_names_apply(self->names, &key));
	if (!key.symbol)
		return NULL;
	TRY_ALLOC(*frame = catalog_frame(self->catalog, &key));
	(*frame)->symbol = key.symbol;
	return NULL;
}

static struct error *replace_frames(struct simpleperf_stage *self, struct event *event)
{
	const struct module *map = map_get(&self->names->symbol_maps, event->pid);
	struct stack *stack = &event->sample.stack;

	TRY_ALLOC(vector_extend(&self->frames, stack->depth) &&
		  vector_extend(&self->replacements, self->catalog->frames.count));
	for (uint32_t i = 0; i < stack->depth; i++) {
		struct frame **replacement = &self->replacements.items[stack->frames[i]->id];

		if (!*replacement)
			TRY(find_java_frame(self, stack->frames[i], replacement));
		self->frames.items[i] = *replacement;
		if (map)
			TRY(apply_symbol_map(self, map, &self->frames.items[i]));
	}
	stack->frames = self->frames.items;
	return NULL;
}

/* @list has commas between its names. */
static bool is_one_of(const struct frame *frame, const char *list)
{
	const char *name = name_of(frame);

	return name && text_list_has(list, name, strlen(name));
}

/*
 * bionic's CFI ends a stack in __start_thread or __libc_init, which in a static program jumps to
 * __real_libc_init. Frame pointers, and other C libraries, lead on to the entry point or to clone.
 * A thread's creator can be in clone too, so that root is known by its callee.
 */
static bool reaches_root(const struct stack *stack)
{
	const struct frame *last = stack->frames[stack->depth - 1];

	if (is_one_of(last, "__start_thread,__libc_init,_start,_start_main,__dl__start") ||
	    text_starts_with(name_of(last) ?: "", "_ZL16__real_libc_init"))
		return true;
	return stack->depth > 1 && last->kind == FRAME_USER &&
	       is_one_of(stack->frames[stack->depth - 2], "__start_thread,start_thread");
}

/* If the kernel could not copy a thread's user stack, simpleperf leaves no trace of it. */
static bool should_have_user_frames(const struct sample *sample)
{
	for (uint32_t i = 0; i < sample->stack.depth; i++) {
		if (is_one_of(sample->stack.frames[i], "do_exit"))
			return false;
	}
	return sample->space && sample->space->mappings.count;
}

static void settle_end(struct sample *sample)
{
	struct stack *stack = &sample->stack;

	if (sample->snapshot || !stack->depth)
		return;
	if (stack->end == STACK_KERNEL_ONLY && should_have_user_frames(sample))
		stack->end = STACK_UNREADABLE;
	else if (stack->frames[stack->depth - 1]->kind == FRAME_KERNEL)
		return;
	else if (reaches_root(stack))
		stack->end = STACK_ROOT;
	else if (stack->end == STACK_NO_RULE &&
		 stack->frames[stack->depth - 1]->kind == FRAME_UNMAPPED)
		stack->end = STACK_NO_MODULE;
}

static struct error *take(struct stage *stage, struct event *event)
{
	struct simpleperf_stage *self = container_of(stage, struct simpleperf_stage, stage);

	if (event->type == EVENT_SAMPLE && self->metadata->is_simpleperf) {
		TRY(replace_frames(self, event));
		settle_end(&event->sample);
	}
	return stage_pass(stage, event);
}

static void free_stage(struct stage *stage)
{
	struct simpleperf_stage *self = container_of(stage, struct simpleperf_stage, stage);

	vector_deinit(&self->replacements);
	vector_deinit(&self->frames);
	free(self);
}

struct stage *simpleperf_stage_new(const struct perf_metadata *metadata)
{
	return STAGE_NEW(struct simpleperf_stage, .stage = { .take = take, .free = free_stage },
			 .names = &metadata->names, .metadata = metadata,
			 .catalog = metadata->catalog);
}
