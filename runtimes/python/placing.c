#include "runtimes/python/placing.h"

/* How much of the stack is searched for one call. The two frames together take under 1 KiB. */
#define MAX_SEARCH_BYTES (4 * KIB)

/* How many calls in a row may lack a native frame, as those do through which throw() passes. */
#define MAX_FRAMELESS_CALLS 256

static bool is_in(struct code_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

bool python_placing_is_loop(const struct python_placing *placing, const struct frame *frame,
			    uint64_t address)
{
	address -= frame->is_return;
	return is_in(placing->loop, address) || is_in(placing->cold_loop, address);
}

static struct error *list_loop_frames(struct python_placing *placing, const struct unwound *native)
{
	const struct frame_position *positions = native->positions;

	placing->frames.count = 0;
	for (uint32_t i = 0; i < native->stack.depth; i++) {
		struct python_loop_frame frame = { positions[i].stack_pointer };

		if (!python_placing_is_loop(placing, native->stack.frames[i], positions[i].address))
			continue;
		frame.caller_end = frame.stack_start + MAX_SEARCH_BYTES;
		if (i + 2 < native->stack.depth)
			frame.caller_end = MIN(frame.caller_end, positions[i + 2].stack_pointer);
		TRY_ALLOC(vector_push(&placing->frames, frame));
	}
	return NULL;
}

static bool holds(const struct python_placing *placing, const struct python_loop_frame *frame,
		  const struct python_call *call)
{
	uint64_t word;

	/* The registers that a function has saved are at its frame's end. */
	for (uint64_t at = frame->caller_end; at - frame->stack_start - 1 < MAX_SEARCH_BYTES;) {
		at -= sizeof(word);
		if (snapshot_read(placing->snapshot, at, sizeof(word), &word) == SNAPSHOT_READ &&
		    word == call->frame)
			return true;
	}
	return false;
}

/* A call that has no native frame joins the run of the one that it has called. */
static struct error *pair_off(const struct python_placing *placing, size_t first_frame,
			      struct python_capture *capture)
{
	size_t next = first_frame, paired = 0;

	capture->runs.count = 0;
	for (size_t i = 0; i < capture->calls.count && next < placing->frames.count &&
			   i - paired <= MAX_FRAMELESS_CALLS;
	     i++) {
		const struct python_loop_frame *frame = &placing->frames.items[next];
		const struct python_run run = { frame->stack_start, i, i + 1 };

		if (!holds(placing, frame, &capture->calls.items[i]))
			continue;
		if (capture->runs.count)
			capture->runs.items[capture->runs.count - 1].end_call = i;
		TRY_ALLOC(vector_push(&capture->runs, run));
		paired = i + 1;
		next++;
	}
	/* In 3.9, throw() leaves the outermost generator without a link to its caller. */
	if (capture->runs.count && next < placing->frames.count)
		capture->runs.items[capture->runs.count - 1].end_call = capture->calls.count;
	return NULL;
}

/*
 * The innermost loop has no call while it is being entered or left, though it may have saved the
 * address of its caller's. So both ways of pairing are tried, unless the first leaves no loop out.
 */
struct error *python_placing_find_runs(struct python_placing *placing, const struct unwound *native,
				       struct python_capture *capture)
{
	size_t count_with_innermost;

	TRY(list_loop_frames(placing, native));
	TRY(pair_off(placing, 0, capture));
	count_with_innermost = capture->runs.count;
	if (count_with_innermost < placing->frames.count) {
		TRY(pair_off(placing, 1, capture));
		if (capture->runs.count < count_with_innermost + capture->is_cut)
			TRY(pair_off(placing, 0, capture));
	}
	if (capture->is_cut && capture->runs.count)
		capture->runs.items[capture->runs.count - 1].is_cut = true;
	return NULL;
}

struct error *python_placing_find_cut_run(struct python_placing *placing,
					  const struct unwound *native,
					  struct python_capture *capture)
{
	const size_t run_count = capture->runs.count;
	uint64_t last = run_count ? capture->runs.items[run_count - 1].address : 0;

	TRY(list_loop_frames(placing, native));
	vector_for_each(frame, &placing->frames) {
		if (frame->stack_start > last)
			return python_capture_add_run(capture, frame->stack_start,
						      capture->calls.count, true);
	}
	return NULL;
}
