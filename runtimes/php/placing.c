#include "runtimes/php/placing.h"

#define WORD sizeof(uint64_t)

/* How much of the stack is searched for one run. The two frames together take under 1 KiB. */
#define MAX_SEARCH_BYTES (2 * KIB)

/* How many runs in a row may lack a loop. */
#define MAX_SKIPPED_RUNS 16

/* One sample's stack, and the runs that belong on it. */
struct scene {
	const struct php_placing *placing;
	const struct php_loop *loop;
	const struct unwound *native;
	uint32_t depth;
	struct php_run *runs;
	size_t run_count;
};

/* The hybrid loop saves every register. Another leaves some as its caller had them. */
void php_placing_note_frame(struct php_placing *placing, const struct hook_frame *frame)
{
	const struct php_loop *loop = placing->loop;
	const struct abi *abi = abi_of(loop->snapshot->arch);

	if (loop->build->is_hybrid || !php_loop_has(loop, frame->address - frame->frame->is_return))
		return;
	for (unsigned i = 0; i < abi->register_count; i++) {
		const struct php_kept_register kept = { frame->registers[abi->stack_pointer],
							frame->registers[i] };

		if (frame->known_registers & abi->callee_saved & BIT(i) &&
		    !vector_push(&placing->registers, kept))
			return;
	}
}

static uint64_t code_of(const struct scene *scene, uint32_t place)
{
	return scene->native->positions[place].address -
	       scene->native->stack.frames[place]->is_return;
}

static bool is_call_function(const struct scene *scene, uint32_t place)
{
	return place < scene->depth &&
	       php_loop_is_in(scene->loop, scene->loop->build->call, code_of(scene, place));
}

static bool is_address_of(const struct php_run *run, uint64_t word)
{
	return word && (word == run->frame || word == run->generator);
}

static bool registers_hold(const struct php_placing *placing, uint64_t stack_pointer,
			   const struct php_run *run)
{
	for (size_t i = vector_rank(&placing->registers, stack_pointer);
	     i-- && placing->registers.items[i].stack_pointer == stack_pointer;) {
		if (is_address_of(run, placing->registers.items[i].value))
			return true;
	}
	return false;
}

/* Whether the loop at @place, or its caller, has the address of @run. */
static bool holds(const struct scene *scene, uint32_t place, const struct php_run *run)
{
	const struct frame_position *positions = scene->native->positions;
	const uint64_t start = positions[place].stack_pointer;
	uint64_t size = MAX_SEARCH_BYTES, word;

	if (run->is_internal || (run->generator && is_call_function(scene, place + 1)))
		return false;
	if (run->is_cut)
		return true;
	if (place + 2 < scene->depth)
		size = MIN(size, positions[place + 2].stack_pointer - start);
	for (uint64_t offset = 0; offset < size; offset += WORD) {
		if (snapshot_read(scene->loop->snapshot, start + offset, WORD, &word) ==
			    SNAPSHOT_READ &&
		    is_address_of(run, word))
			return true;
	}
	return registers_hold(scene->placing, start, run);
}

/*
 * A loop may also have saved the address of an outer run. So they are paired from the outermost in,
 * if the sample has both of those. Returns whether there is a loop at all.
 */
static bool pair_off(const struct scene *scene, bool is_inwards)
{
	bool has_loop = false;
	size_t next = 0;

	for (uint32_t i = 0; i < scene->depth; i++) {
		const uint32_t place = is_inwards ? scene->depth - 1 - i : i;

		if (!php_loop_has(scene->loop, code_of(scene, place)))
			continue;
		has_loop = true;
		for (size_t j = next; j < scene->run_count && j - next <= MAX_SKIPPED_RUNS; j++) {
			struct php_run *run =
				&scene->runs[is_inwards ? scene->run_count - 1 - j : j];

			if (holds(scene, place, run)) {
				run->place = place;
				next = j + 1;
				break;
			}
		}
	}
	return has_loop;
}

/* Each goes at the first zend_call_function() within the run before it, short of the next loop. */
static void place_internal_runs(const struct scene *scene, bool is_whole)
{
	uint32_t outer = is_whole ? scene->depth : 0;

	for (size_t i = scene->run_count; i--;) {
		struct php_run *run = &scene->runs[i];

		while (run->is_internal && outer && run->place == PHP_NOWHERE &&
		       !php_loop_has(scene->loop, code_of(scene, outer - 1))) {
			if (is_call_function(scene, --outer))
				run->place = outer;
		}
		if (run->place != PHP_NOWHERE)
			outer = run->place;
	}
}

/*
 * A run without a place joins the one that it has called, unless it lies beyond the end of the
 * native stack. An innermost one has not begun, or is over.
 */
static void place_other_runs(const struct scene *scene, bool is_whole)
{
	size_t end = scene->run_count;

	while (!is_whole && end && scene->runs[end - 1].place == PHP_NOWHERE)
		end--;
	for (size_t i = 1; i < end; i++) {
		if (scene->runs[i].place == PHP_NOWHERE)
			scene->runs[i].place = scene->runs[i - 1].place;
	}
}

void php_placing_place(const struct php_placing *placing, const struct unwound *native,
		       struct php_capture *capture)
{
	const struct scene scene = { placing,
				     placing->loop,
				     native,
				     native->stack.depth,
				     capture->runs.items,
				     capture->own_run_count };
	const bool is_whole = native->stack.end == STACK_ROOT;
	bool has_loop;

	if (!scene.run_count)
		return;
	has_loop = pair_off(&scene, is_whole && !scene.runs[scene.run_count - 1].is_cut);
	place_internal_runs(&scene, is_whole);
	place_other_runs(&scene, is_whole);

	/*
	 * While fibers are switched, the calls may be those of another stack, and then none fits.
	 */
	if (!is_whole || (has_loop && scene.runs[scene.run_count - 1].place == PHP_NOWHERE))
		return;
	for (size_t i = scene.run_count; i < capture->runs.count; i++)
		capture->runs.items[i].place = scene.depth;
}
