/*
 * The struct runtime of PHP. This file is the place to start reading.
 *
 * PHP's frames are on a stack of its own, so a walker (walker.bpf.h) copies them with each sample.
 * Each time that C calls PHP code, the interpreter's loop gets a native frame, and makes a run of
 * calls in it. placing.h finds the native frame of each run, and loop.h leaves the JIT's code.
 */
#include "core/text.h"
#include "runtimes/php/frames.h"
#include "runtimes/php/machinery.h"
#include "runtimes/php/objects.h"
#include "runtimes/php/placing.h"

struct php_state {
	struct catalog *catalog;
	struct php_capture capture;
	struct php_objects objects;
	struct php_loop loop;
	struct php_placing placing;

	/* While a sample's frames are expanded. */
	const struct frame_position *positions;
	uint32_t depth;
	size_t next_run;
};

static struct error *make_state(struct runtime_instance *instance, struct catalog *catalog)
{
	const struct php_build *build = container_of(instance->build, struct php_build, common);
	struct php_state *php = malloc(sizeof(*php));

	TRY_ALLOC(instance->state = php);
	*php = (struct php_state){ catalog, .objects = { &build->version->layout },
				   .placing = { &php->loop } };
	return php_loop_init(&php->loop, build, instance->image, instance->code_address);
}

static void free_state(void *state)
{
	struct php_state *php = state;

	php_capture_deinit(&php->capture);
	arena_deinit(&php->objects.copies);
	vector_deinit(&php->placing.registers);
	free(php);
}

static struct error *begin(struct runtime_instance *instance, const struct runtime_sample *sample)
{
	struct php_state *php;

	if (!instance->state)
		TRY(make_state(instance, sample->catalog));
	php = instance->state;
	php->objects.memory = sample->memory;
	php->loop.snapshot = sample->snapshot;
	php->loop.space = sample->event ? sample->event->sample.space : NULL;
	arena_reset(&php->objects.copies);
	php_placing_begin(&php->placing);
	return php_capture_read(&php->capture, sample->calls);
}

static bool claims_generated(const void *state, uint64_t address)
{
	const struct php_state *php = state;

	return php && php_loop_has(&php->loop, address);
}

static bool knows_code(const void *state, uint64_t address)
{
	const struct php_state *php = state;

	return php && php->loop.abi && php_loop_is_jit(&php->loop, address);
}

static enum hook_answer find_layout(void *state, const struct hook_frame *frame, unsigned attempt,
				    struct frame_layout *layout)
{
	struct php_state *php = state;

	if (php_loop_is_jit(&php->loop, frame->address - frame->frame->is_return))
		return php_loop_leave_jit(&php->loop, frame, attempt, layout);
	php_placing_note_frame(&php->placing, frame);
	return HOOK_DECLINES;
}

static struct error *survey(void *state, const struct unwound *native)
{
	struct php_state *php = state;

	php->positions = native->positions;
	php->depth = native->stack.depth;
	php->next_run = 0;
	php_placing_place(&php->placing, native, &php->capture);
	return php_objects_complete(&php->objects, &php->capture);
}

/* The next run that has a place, or NULL. */
static const struct php_run *next_run(struct php_state *php)
{
	for (; php->next_run < php->capture.runs.count; php->next_run++) {
		if (php->capture.runs.items[php->next_run].place != PHP_NOWHERE)
			return &php->capture.runs.items[php->next_run];
	}
	return NULL;
}

static bool is_at(const struct php_state *php, uint32_t place, const struct native_frame *native)
{
	return place < php->depth && php->positions[place].stack_pointer == native->stack_start &&
	       php->positions[place].address == native->address;
}

/* What runs the innermost call of the loop at @place. */
static enum php_runner find_runner(const struct php_state *php, uint32_t place)
{
	/* A loop that is not the hybrid one calls that code. */
	place -= place && !php->loop.build->is_hybrid;
	if (place >= php->depth || !php_loop_is_jit(&php->loop, php->positions[place].address))
		return PHP_RUNNER_INTERPRETER;
	return place ? PHP_RUNNER_JIT_CALLEE : PHP_RUNNER_JIT;
}

static struct error *add_runs_at(struct php_state *php, uint32_t place, frame_list *frames)
{
	bool is_first = true;

	for (const struct php_run *run; (run = next_run(php)) && run->place == place;
	     php->next_run++) {
		TRY(php_frames_add(php->catalog, &php->capture, run,
				   is_first && place < php->depth ? find_runner(php, place)
								  : PHP_RUNNER_INTERPRETER,
				   frames));
		is_first = false;
	}
	return NULL;
}

/* The native frame stays, for `script`. */
static struct error *expand(void *state, const struct native_frame *native, frame_list *frames)
{
	struct php_state *php = state;
	const struct php_run *run = next_run(php);
	const bool is_last = is_at(php, php->depth - 1, native);

	if (php_loop_has(&php->loop, native->address - native->frame->is_return))
		native->frame->machinery = MACHINERY_DISPATCH;
	if (run && is_at(php, run->place, native))
		TRY(add_runs_at(php, run->place, frames));
	else if (!run || !is_last)
		return NULL;
	TRY_ALLOC(vector_push(frames, native->frame));
	return is_last ? add_runs_at(php, php->depth, frames) : NULL;
}

/* A perf.data has no PHP calls, but its stacks still have to pass through the JIT's code. */
static bool is_own_file(const char *path)
{
	const char *name = text_basename(path);

	return text_starts_with(name, "php") || text_starts_with(name, "libphp");
}

_Static_assert(PHP_LANGUAGE == LANGUAGE_PHP, "the walker has its language's number");

const struct runtime php_runtime = {
	.language = LANGUAGE_PHP,
	.library_name = "libphp",
	.recognise = php_build_recognise,
	.free_build = php_build_free,
	.is_own_file = is_own_file,
	.begin = begin,
	.free_state = free_state,
	.claims_generated = claims_generated,
	.find_layout = find_layout,
	.knows_code = knows_code,
	.survey = survey,
	.expand = expand,
	.find_machinery = php_find_machinery,
};
