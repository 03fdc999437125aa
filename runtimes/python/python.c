/*
 * The struct runtime of CPython. This file is the place to start reading.
 *
 * Python's frames are in the heap, so a walker (walker.bpf.h) copies them with each sample. Each
 * time that C calls Python, the interpreter's loop gets a native frame, and makes a run of calls in
 * it. From 3.11 the loop links a struct on the stack among its calls, whose address tells which
 * native frame each run belongs to. placing.h does that for earlier versions.
 */
#include "runtimes/python/frames.h"
#include "runtimes/python/machinery.h"
#include "runtimes/python/placing.h"

/* How large the loop's frame is taken to be if its caller was not found. */
#define MAX_OPEN_FRAME KIB

struct python_state {
	struct python_capture capture;
	struct python_objects objects;
	struct qualified_names qualified_names;
	struct python_placing placing;
	struct python_frames frames;
};

static struct error *locate_loop(struct python_state *python, struct image *image)
{
	const struct python_build *build = python->objects.build;
	const uint64_t bias = python->objects.bias;
	struct code_range cold = { 0 };

	python->placing.loop = (struct code_range){ bias + build->loop_start,
						    bias + build->loop_start + build->loop_size };
	if (build->in_cold_loop)
		TRY(ranges_find(image, build->in_cold_loop, &cold));
	if (cold.is_function)
		python->placing.cold_loop =
			(struct code_range){ bias + cold.start, bias + cold.end };
	return NULL;
}

static struct error *make_state(struct runtime_instance *instance, struct catalog *catalog)
{
	const struct python_build *build =
		container_of(instance->build, struct python_build, common);
	struct python_state *python = malloc(sizeof(*python));

	TRY_ALLOC(instance->state = python);
	*python = (struct python_state){
		.objects = { build, instance->image, instance->code_address - build->code_start },
		.qualified_names = { &python->objects },
		.frames = { catalog, &python->capture, &python->objects, &python->qualified_names },
	};
	return locate_loop(python, instance->image);
}

static void free_state(void *state)
{
	struct python_state *python = state;

	python_capture_deinit(&python->capture);
	arena_deinit(&python->objects.copies);
	qualified_names_deinit(&python->qualified_names);
	vector_deinit(&python->placing.frames);
	map_deinit(&python->frames.known_calls);
	free(python);
}

static struct error *begin(struct runtime_instance *instance, const struct runtime_sample *sample)
{
	struct python_state *python;

	if (!instance->state)
		TRY(make_state(instance, sample->catalog));
	python = instance->state;
	python->objects.memory = sample->memory;
	python->placing.snapshot = sample->snapshot;
	arena_reset(&python->objects.copies);
	qualified_names_begin(&python->qualified_names);
	return python_capture_read(&python->capture, sample->calls);
}

static struct error *survey(void *state, const struct unwound *native)
{
	struct python_state *python = state;
	struct python_capture *capture = &python->capture;

	if (!python->objects.build->layout.frame_owner)
		TRY(python_placing_find_runs(&python->placing, native, capture));
	else if (capture->is_cut)
		TRY(python_placing_find_cut_run(&python->placing, native, capture));
	/* The runs of several interpreters may alternate. */
	vector_sort(&capture->runs, vector_compare_keys);
	return capture->runs.count ? python_frames_name_codes(&python->frames) : NULL;
}

/* The loop's own frame stays, for `script`. */
static struct error *expand(void *state, const struct native_frame *native, frame_list *frames)
{
	struct python_state *python = state;
	const struct python_capture *capture = &python->capture;
	bool is_loop = python_placing_is_loop(&python->placing, native->frame, native->address);
	uint64_t end = native->stack_end ?: native->stack_start + (is_loop ? MAX_OPEN_FRAME : 0);
	size_t before = frames->count;

	for (size_t i = vector_rank(&capture->runs, native->stack_start - 1);
	     i < capture->runs.count && capture->runs.items[i].address < end; i++)
		TRY(python_frames_add(&python->frames, &capture->runs.items[i], frames));
	if (frames->count == before)
		return NULL;
	native->frame->machinery = MACHINERY_DISPATCH;
	TRY_ALLOC(vector_push(frames, native->frame));
	return NULL;
}

_Static_assert(PYTHON_LANGUAGE == LANGUAGE_PYTHON, "the walker has its language's number");

const struct runtime python_runtime = {
	.language = LANGUAGE_PYTHON,
	.library_name = "libpython",
	.recognise = python_build_recognise,
	.free_build = python_build_free,
	.begin = begin,
	.free_state = free_state,
	.survey = survey,
	.expand = expand,
	.find_machinery = python_find_machinery,
};
