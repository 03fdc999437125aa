/*
 * The struct runtime of ART, Android's runtime for Java and Kotlin. This file is the place to start
 * reading.
 *
 * Each interpreted method has a native frame of the interpreter, so a copy of the stack is enough,
 * and there is no walker. While the stack is unwound, each such frame gives its dex pc (dex_pc.h).
 * The dex file at that address (dex.h) then gives the method and the line. Which file that is, only
 * a running process can tell (live_methods.h), or else simpleperf's list of mappings
 * (stored_methods.h).
 *
 * Compiled methods are native code with symbols and CFI, and need only be recognised
 * (native_frames.h).
 */
#include "runtimes/art/build.h"
#include "runtimes/art/dex_pc.h"
#include "runtimes/art/live_methods.h"
#include "runtimes/art/native_frames.h"
#include "runtimes/art/stored_methods.h"

struct interpreter_frame {
	const struct frame *frame;
	struct dex_pc pc;
};

struct art_state {
	struct runtime_sample sample;
	struct live_methods live;
	struct stored_methods stored;

	/* Of the current sample. */
	VECTOR(struct interpreter_frame) frames; /* the innermost first */
	size_t expanded_count;
	bool lacks_memory;
	struct map recorded; /* the methods that the recorder found, by their dex pcs */
};

static struct art_state *new_state(const struct runtime_instance *instance, struct catalog *catalog)
{
	const struct art_build *build = container_of(instance->build, struct art_build, common);
	const struct image *image = instance->image;
	struct art_state *art = calloc(1, sizeof(*art));

	if (!art)
		return NULL;
	live_methods_init(&art->live, build->pool, &art->sample,
			  instance->code_address + build->descriptor_distance, image->arch);
	art->stored = (struct stored_methods){ build->pool, catalog,
					       image->search ? image->search->symfs : NULL };
	return art;
}

static void free_state(void *state)
{
	struct art_state *art = state;

	live_methods_deinit(&art->live);
	stored_methods_deinit(&art->stored);
	vector_deinit(&art->frames);
	map_deinit(&art->recorded);
	free(art);
}

static uint64_t recorded_key(uint32_t dex_pc, bool is_exact)
{
	return map_key(is_exact, dex_pc);
}

/*
 * A raw recording has no dex files, but each of its samples has the stack that the recorder made.
 */
static struct error *list_recorded(struct art_state *art, const struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct frame *frame = stack->frames[i];

		if (frame->kind == FRAME_INTERPRETED && frame->language == LANGUAGE_JAVA)
			TRY_ALLOC(map_set(&art->recorded,
					  recorded_key(live_methods_dex_pc_of(frame),
						       dex_frame_is_exact(frame)),
					  frame));
	}
	return NULL;
}

static struct error *begin(struct runtime_instance *instance, const struct runtime_sample *sample)
{
	struct art_state *art = instance->state ?: new_state(instance, sample->catalog);
	const struct sample *captured = &sample->event->sample;

	TRY_ALLOC(instance->state = art);
	art->sample = *sample;
	art->frames.count = art->expanded_count = 0;
	map_clear(&art->recorded);
	return captured->has_stack ? list_recorded(art, &captured->stack) : NULL;
}

/* The CFI is right, so this only takes note of the registers. */
static enum hook_answer find_layout(void *state, const struct hook_frame *frame, unsigned attempt,
				    struct frame_layout *layout)
{
	struct art_state *art = state;
	struct interpreter_frame found = { frame->frame };

	/* A raw recording that was made with --no-java has nothing to say of the methods. */
	if (art->sample.event->sample.has_stack && !art->recorded.count)
		return HOOK_DECLINES;
	if (dex_pc_find(frame, &found.pc))
		art->lacks_memory |= !vector_push(&art->frames, found);
	return HOOK_DECLINES;
}

static struct error *find_method(struct art_state *art, struct dex_pc pc, struct frame **method)
{
	const struct sample *captured = &art->sample.event->sample;

	if (captured->snapshot->arch == ARCH_ARM64)
		pc.address &= ~ARM64_TAG_BITS;
	if (art->sample.memory->is_live)
		return live_methods_find(&art->live, pc.address, pc.is_exact, method);
	if (!captured->has_stack)
		return stored_methods_find(&art->stored, captured->space, pc.address, pc.is_exact,
					   method);
	*method = map_get(&art->recorded, recorded_key((uint32_t)pc.address, pc.is_exact));
	return NULL;
}

/* A method that has no name still gets a frame, or its caller would seem to do its work. */
static struct error *expand(void *state, const struct native_frame *native, frame_list *frames)
{
	struct art_state *art = state;
	struct frame *method = NULL;
	struct dex_pc pc;

	TRY_ALLOC(!art->lacks_memory);
	if (art->expanded_count == art->frames.count ||
	    art->frames.items[art->expanded_count].frame != native->frame)
		return NULL;
	pc = art->frames.items[art->expanded_count++].pc;
	if (pc.address)
		TRY(find_method(art, pc, &method));
	method = method ?: dex_frame_unknown(art->sample.catalog);
	native->frame->machinery = MACHINERY_DISPATCH;
	TRY_ALLOC(method && vector_push(frames, method) && vector_push(frames, native->frame));
	return NULL;
}

const struct runtime art_runtime = {
	.unwinding.trusts_cfi = dex_pc_is_given,
	.language = LANGUAGE_JAVA,
	.recognise = art_build_recognise,
	.free_build = art_build_free,
	.is_own_file = native_frames_is_art_file,
	.begin = begin,
	.free_state = free_state,
	.find_layout = find_layout,
	.expand = expand,
	.find_machinery = native_frames_find_machinery,
	.translate = native_frames_translate,
};
