/*
 * The struct runtime of V8. This file is the place to start reading.
 *
 * In every tier a JavaScript call has a native frame, which holds its closure (slots.h). The
 * collector moves closures all the time, so a walker (walker.bpf.h) captures each frame's function
 * with the sample. What changes less is read afterwards: the code that the frame runs, for its line
 * and the functions that were inlined there (code.h), and the script's source, for the lines'
 * numbers. Without the walker the code also tells the function, as code_cache.h describes.
 */
#include "modules/jit/jit.h"
#include "runtimes/v8/code_cache.h"
#include "runtimes/v8/frames.h"
#include "runtimes/v8/leaf.h"
#include "runtimes/v8/machinery.h"
#include "runtimes/v8/prologue.h"
#include "runtimes/v8/slots.h"
#include "unwind/rule.h"

/* With more than this, all that has been read of a process is forgotten. */
#define MAX_KNOWN_BYTES (64 * MIB)

#define REGEXP_LABEL "[regular expression]"
#define WASM_LABEL "[WebAssembly]"

struct v8_state {
	struct runtime_sample sample;
	bool has_read_capture;
	struct v8_capture capture;
	struct v8_heap heap;
	struct v8_functions functions;
	struct v8_code_cache codes;
	struct v8_frames frames;
};

static struct error *make_state(struct runtime_instance *instance, struct catalog *catalog)
{
	struct v8_state *v8 = calloc(1, sizeof(*v8));

	TRY_ALLOC(instance->state = v8);
	v8->heap.build = container_of(instance->build, struct v8_build, common);
	v8->heap.round = 1;
	v8->functions.scripts = (struct v8_scripts){ &v8->heap, catalog };
	v8->codes.reader = (struct v8_code_reader){ &v8->heap, &v8->functions };
	v8->frames.catalog = catalog;
	return NULL;
}

static void free_state(void *state)
{
	struct v8_state *v8 = state;

	v8_capture_deinit(&v8->capture);
	v8_code_cache_deinit(&v8->codes);
	v8_functions_deinit(&v8->functions);
	v8_heap_deinit(&v8->heap);
	free(v8);
}

static struct error *begin(struct runtime_instance *instance, const struct runtime_sample *sample)
{
	struct v8_state *v8 = instance->state;

	if (v8 && v8->heap.known.size > MAX_KNOWN_BYTES)
		free_state(TAKE(instance->state));
	if (!instance->state)
		TRY(make_state(instance, sample->catalog));
	v8 = instance->state;
	v8->sample = *sample;
	v8->has_read_capture = false;
	v8_ages_begin(&v8->functions.scripts.ages, sample);
	if (v8_heap_begin(&v8->heap, sample, instance->code_address))
		v8_code_cache_begin_round(&v8->codes);
	return NULL;
}

/* V8 does not publish where its generated code is. A frame that is not its own gets no name. */
static bool claims_generated(const void *state, uint64_t address)
{
	return true;
}

static bool owns_record(const void *state, uint64_t start, uint64_t pointer)
{
	const struct v8_state *v8 = state;

	return v8_slots_are_of_function(v8->sample.snapshot, start, pointer);
}

/* Each isolate may map the built-ins again, and so most instances see none of a sample's frames. */
static struct error *read_capture(struct v8_state *v8)
{
	if (!v8->has_read_capture)
		TRY(v8_capture_read(&v8->capture, v8->sample.calls));
	v8->has_read_capture = true;
	return NULL;
}

static bool knows_code(const void *state, uint64_t address)
{
	const struct v8_state *v8 = state;

	return address == snapshot_pc(v8->sample.snapshot) && v8_leaf_is_framed(&v8->sample);
}

/*
 * Once knows_code() has spared an instruction its analysis, it has only the frame pointer's rule.
 * If a later sample there leaves a doubt, it is analysed after all.
 */
static bool is_framed_leaf(const struct v8_state *v8, const struct hook_frame *frame)
{
	const struct snapshot *snapshot = v8->sample.snapshot;
	OWNED(error_free) struct error *error = NULL;
	const struct rule *rule;

	if (snapshot->arch != ARCH_X86_64 || frame->frame->kind != FRAME_JIT ||
	    frame->frame->is_return || frame->address != snapshot_pc(snapshot) ||
	    frame->rule->method != FOUND_BY_FRAME_POINTER)
		return false;
	if (v8_leaf_is_framed(&v8->sample))
		return true;
	return !(error = frame->analyse(frame, &rule)) && rule &&
	       (rule_rests_on(rule, X86_64_RBP) || rule_rests_on(rule, X86_64_RSP)) &&
	       frame->registers[rule->cfa.base] + rule->cfa.offset ==
		       frame->registers[X86_64_RBP] + 2 * V8_WORD;
}

/*
 * A leaf may have lost its code, have its return address in a register, or be about to drop it. The
 * frame pointer is then its own or its caller's. No call is skipped if expand() can give that frame
 * its function: from the capture, or for a built-in from the interpreter's bytecode.
 */
static bool can_name_frame(struct v8_state *v8, const struct hook_frame *frame, uint64_t pointer)
{
	OWNED(error_free) struct error *error = read_capture(v8);

	return (!error && v8_capture_find(&v8->capture, pointer)) ||
	       (frame->frame->kind != FRAME_JIT &&
		v8_slots_are_of_interpreter(v8->sample.snapshot, pointer));
}

/*
 * On arm64 the handler of a bytecode leaves by its stack pointer, once its callee has dropped the
 * arguments. So during the call, analysis would look too low, where an old frame may lie.
 */
static bool is_calling_handler(const struct v8_state *v8, const struct hook_frame *frame,
			       uint64_t pointer)
{
	const struct snapshot *snapshot = v8->sample.snapshot;

	return snapshot->arch == ARCH_ARM64 && frame->frame->is_return &&
	       frame->frame->kind != FRAME_JIT &&
	       v8_slots_are_of_handler(snapshot, frame->registers[ARM64_SP], pointer);
}

static enum hook_answer find_layout(void *state, const struct hook_frame *frame, unsigned attempt,
				    struct frame_layout *layout)
{
	struct v8_state *v8 = state;
	const unsigned number = v8->sample.snapshot->arch == ARCH_ARM64 ? ARM64_FP : X86_64_RBP;
	const uint64_t pointer = frame->registers[number];

	if (attempt || !pointer ||
	    !(frame->has_no_rule
		      ? can_name_frame(v8, frame, pointer)
		      : is_framed_leaf(v8, frame) || is_calling_handler(v8, frame, pointer)))
		return HOOK_DECLINES;
	layout->places[number] = pointer;
	layout->return_address_place = pointer + V8_WORD;
	layout->caller_stack_pointer = pointer + 2 * V8_WORD;
	return HOOK_PROPOSES;
}

static struct error *gather_clues(struct v8_state *v8, const struct v8_slots *slots,
				  struct v8_clues *clues)
{
	struct v8_captured_function *captured;

	TRY(read_capture(v8));
	captured = v8_capture_find(&v8->capture, slots->pointer);
	*clues = (struct v8_clues){ .closure = slots->closure,
				    .context = slots->context,
				    .bytecode = slots->bytecode,
				    .shared = captured ? captured->record.address : 0 };
	TRY(v8_functions_find(&v8->functions, &v8->capture, captured, &clues->function));
	clues->is_certain = clues->function && slots->pointer;
	return NULL;
}

static struct v8_position interpreter_position(const struct v8_code *code,
					       const struct v8_slots *slots)
{
	uint64_t address = code->bytecode + slots->live_bytecode_offset;

	if (address < code->start || address >= code->end)
		address = code->bytecode + slots->bytecode_offset;
	if (address < code->start)
		return (struct v8_position){ code->function->start };
	return v8_code_position(code, address, false);
}

/* A built-in's frame may look like the interpreter's by chance. */
static struct error *is_built_in(struct v8_state *v8, uint64_t closure, bool *answer)
{
	const uint16_t offset = v8->heap.build->layout.closure_shared;
	struct v8_function *function;

	TRY(v8_functions_read(&v8->functions, v8_heap_member(&v8->heap, closure, offset),
			      &function));
	*answer = function && !function->script;
	return NULL;
}

/* For a frame of the interpreter, or of a built-in that is called like any function. */
static struct error *add_interpreted(struct v8_state *v8, const struct v8_slots *slots,
				     struct v8_clues *clues, frame_list *frames)
{
	const bool has_bytecode = V8_IS_OBJECT(slots->bytecode) && slots->bytecode_offset;
	const struct v8_code *code = NULL;
	bool is_skipped = !has_bytecode;

	/* A built-in without a name, such as the one that ends an await, is not the program's. */
	if (clues->function && !clues->function->script && !*clues->function->name)
		return NULL;
	clues->address = slots->bytecode;
	clues->is_bytecode = true;
	if (has_bytecode && (!clues->function || clues->function->script))
		TRY(v8_code_cache_find(&v8->codes, clues, &code));
	/* The bytecode may have moved, and its function not. */
	if (has_bytecode && !code && clues->function && clues->function->script &&
	    (clues->address = v8_code_find_bytecode(&v8->heap, clues->shared)))
		TRY(v8_code_cache_find(&v8->codes, clues, &code));
	if (code)
		return v8_frames_add_code(&v8->frames, code, interpreter_position(code, slots),
					  frames);
	if (!clues->function && has_bytecode)
		TRY(is_built_in(v8, slots->closure, &is_skipped));
	if (!clues->function && is_skipped)
		return NULL;
	return v8_frames_add(&v8->frames, clues->function, V8_NO_POSITION, frames);
}

/* The built-in's own frame stays, for `script`. */
static struct error *expand_built_in(struct v8_state *v8, const struct native_frame *native,
				     const struct v8_slots *slots, frame_list *frames)
{
	const size_t before = frames->count;
	struct v8_clues clues;

	if (!slots->pointer)
		return NULL;
	TRY(gather_clues(v8, slots, &clues));
	TRY(add_interpreted(v8, slots, &clues, frames));
	if (frames->count > before)
		TRY_ALLOC(vector_push(frames, native->frame));
	return NULL;
}

/* A perf map or a jitdump file has a better name for such code. */
static const char *find_label(const struct v8_state *v8, const struct v8_slots *slots)
{
	const struct jit *jit = v8->sample.event ? v8->sample.event->sample.jit : NULL;
	const struct v8_code_layout *types = &v8->heap.build->code;

	if (jit && (jit->map_file.is_open || jit->dump_file.is_open))
		return NULL;
	if (slots->type == types->regexp_frame)
		return REGEXP_LABEL;
	return slots->type == types->wasm_frame ? WASM_LABEL : NULL;
}

static struct error *expand_generated(struct v8_state *v8, const struct native_frame *native,
				      const struct v8_slots *slots, frame_list *frames)
{
	const bool is_return = native->frame->is_return;
	const struct v8_code *code;
	struct v8_clues clues;

	if (slots->type) {
		const char *label = find_label(v8, slots);

		return label ? v8_frames_add_label(&v8->frames, label, frames) : NULL;
	}
	TRY(gather_clues(v8, slots, &clues));
	clues.address = native->address - is_return;
	clues.marked_address = native->address;
	if (is_return)
		clues.mark =
			v8_capture_caller_mark(&v8->capture, native->stack_start - 2 * V8_WORD);
	else if (native->address == snapshot_pc(v8->sample.snapshot))
		clues.mark = v8->capture.leaf_mark;
	TRY(v8_code_cache_find(&v8->codes, &clues, &code));
	if (code && code->function)
		return v8_frames_add_code(&v8->frames, code,
					  v8_code_position(code, native->address, is_return),
					  frames);
	if (code && slots->pointer)
		return add_interpreted(v8, slots, &clues, frames);
	return clues.is_certain ? v8_frames_add(&v8->frames, clues.function, V8_NO_POSITION, frames)
				: NULL;
}

static struct error *expand(void *state, const struct native_frame *native, frame_list *frames)
{
	struct v8_state *v8 = state;
	const struct v8_slots slots = v8_slots_read(v8->sample.snapshot, native);

	return native->frame->kind == FRAME_JIT ? expand_generated(v8, native, &slots, frames)
						: expand_built_in(v8, native, &slots, frames);
}

_Static_assert(V8_LANGUAGE == LANGUAGE_JAVASCRIPT, "the walker has its language's number");

const struct runtime v8_runtime = {
	.unwinding = { .precedes_prologue = v8_precedes_prologue,
		       .make_exit_rule = v8_leave_prologue },
	.language = LANGUAGE_JAVASCRIPT,
	.library_name = "libnode",
	.is_walker_optional = true,
	.recognise = v8_build_recognise,
	.free_build = v8_build_free,
	.begin = begin,
	.free_state = free_state,
	.claims_generated = claims_generated,
	.knows_code = knows_code,
	.find_layout = find_layout,
	.owns_record = owns_record,
	.expand = expand,
	.find_machinery = v8_find_machinery,
};
