/*
 * The struct runtime of CRuby. This file is the place to start reading.
 *
 * Ruby's calls are an array of control frames in a stack of the VM's own, so a walker
 * (walker.bpf.h) copies them with each sample. They have no links to the native stack, but native
 * frames point to them. So find_layout() notes each frame's registers as the unwinder passes it,
 * and placing.h then tells from those where the calls belong.
 */
#include "modules/ranges.h"
#include "runtimes/ruby/build.h"
#include "runtimes/ruby/frames.h"
#include "runtimes/ruby/machinery.h"
#include "runtimes/ruby/placing.h"
#include "runtimes/ruby/yjit.h"

struct ruby_state {
	const struct runtime_instance *instance; /* these two are the present sample's */
	const struct snapshot *snapshot;
	struct ruby_capture capture;
	struct ruby_placing placing;
	struct ruby_frames frames;
	size_t next_native; /* that expand() has yet to see */

	/* Of vm_exec_core(), in the file's addresses. A compiler may move a part of it away. */
	struct code_range loop[2];
};

static struct ruby_state *new_state(const struct runtime_instance *instance,
				    struct catalog *catalog)
{
	const struct ruby_build *build = container_of(instance->build, struct ruby_build, common);
	struct ruby_state *ruby = malloc(sizeof(*ruby));

	if (!ruby)
		return NULL;
	*ruby = (struct ruby_state){
		.capture.frame_size = build->version->layout.frame_size,
		.placing = { &ruby->capture },
		.frames = { catalog, &ruby->capture, instance->image,
			    instance->code_address - build->code_start },
	};
	return ruby;
}

static void free_state(void *state)
{
	struct ruby_state *ruby = state;

	ruby_capture_deinit(&ruby->capture);
	ruby_placing_deinit(&ruby->placing);
	free(ruby);
}

static bool is_in_loop(const struct ruby_state *ruby, uint64_t address)
{
	address -= ruby->frames.bias;
	for (size_t i = 0; i < ARRAY_SIZE(ruby->loop); i++) {
		if (address >= ruby->loop[i].start && address < ruby->loop[i].end)
			return true;
	}
	return false;
}

/* The loop has no symbol in a stripped file, but the walker finds an address within it. */
static struct error *locate_loop(struct ruby_state *ruby)
{
	const struct runtime_instance *instance = ruby->instance;
	const uint64_t address = ruby->capture.head.in_loop;
	struct code_range range;

	if (address - instance->code_address >= instance->build->description.code_size ||
	    is_in_loop(ruby, address) || !instance->image)
		return NULL;
	TRY(ranges_find(instance->image, address - ruby->frames.bias, &range));
	if (range.is_function)
		ruby->loop[ruby->loop->is_function] = range;
	return NULL;
}

static struct error *begin(struct runtime_instance *instance, const struct runtime_sample *sample)
{
	struct ruby_state *ruby = instance->state ?: new_state(instance, sample->catalog);

	TRY_ALLOC(instance->state = ruby);
	ruby->instance = instance;
	ruby->snapshot = sample->snapshot;
	ruby_placing_begin(&ruby->placing);
	TRY(ruby_capture_read(&ruby->capture, sample->calls));
	return locate_loop(ruby);
}

/* Compiled code is known by its registers, so find_layout() decides. */
static bool claims_generated(const void *state, uint64_t address)
{
	return true;
}

static enum hook_answer find_layout(void *state, const struct hook_frame *frame, unsigned attempt,
				    struct frame_layout *layout)
{
	struct ruby_state *ruby = state;
	const enum arch arch = ruby->snapshot->arch;
	enum ruby_role role = RUBY_ROLE_HELPER;

	if (ruby_yjit_owns(&ruby->capture, arch, frame))
		role = RUBY_ROLE_COMPILED;
	else if (is_in_loop(ruby, frame->address - frame->frame->is_return))
		role = RUBY_ROLE_LOOP;
	if (!attempt && ruby->capture.calls.count)
		ruby_placing_add(&ruby->placing, arch, frame, role);
	if (role != RUBY_ROLE_COMPILED)
		return HOOK_DECLINES;
	return ruby_yjit_leave(ruby->instance, ruby->snapshot, frame, attempt, layout);
}

static struct error *survey(void *state, const struct unwound *native)
{
	struct ruby_state *ruby = state;

	ruby->next_native = 0;
	return ruby_placing_settle(&ruby->placing, native);
}

/* It is not asked about a frame that another runtime has expanded. */
static const struct ruby_native *take_native(struct ruby_state *ruby,
					     const struct native_frame *frame)
{
	for (size_t i = ruby->next_native; i < ruby->placing.natives.count; i++) {
		const struct ruby_native *native = &ruby->placing.natives.items[i];

		if (native->stack_pointer == frame->stack_start &&
		    native->address == frame->address) {
			ruby->next_native = i + 1;
			return native;
		}
	}
	return NULL;
}

/* The native frame stays, for `script`. */
static struct error *expand(void *state, const struct native_frame *frame, frame_list *frames)
{
	struct ruby_state *ruby = state;
	const struct ruby_native *native = take_native(ruby, frame);

	if (native && native->role != RUBY_ROLE_HELPER)
		frame->frame->machinery = MACHINERY_DISPATCH;
	if (!native || !native->end_call)
		return NULL;
	/* YJIT stores its position only before a call, so between calls that is stale. */
	if (native->role == RUBY_ROLE_COMPILED && !frame->frame->is_return)
		ruby->capture.calls.items[native->first_call].line = 0;
	TRY(ruby_frames_add(&ruby->frames, native->first_call, native->end_call, frames));
	TRY_ALLOC(vector_push(frames, frame->frame));
	return NULL;
}

_Static_assert(RUBY_LANGUAGE == LANGUAGE_RUBY, "the walker has its language's number");

const struct runtime ruby_runtime = {
	.language = LANGUAGE_RUBY,
	.library_name = "libruby",
	.recognise = ruby_build_recognise,
	.free_build = ruby_build_free,
	.begin = begin,
	.free_state = free_state,
	.claims_generated = claims_generated,
	.find_layout = find_layout,
	.survey = survey,
	.expand = expand,
	.find_machinery = ruby_find_machinery,
};
