#include "runtimes/luajit/capture.h"

#define CUT_NAME "[outer Lua frames]"

/* Where a Lua thread's part of the capture begins. */
struct thread_start {
	size_t c_frame, call;
};

/*
 * Runs of calls and C frames pair off from the outermost, since the innermost C frame has no call
 * while it is being made or left. Of a thread that was cut, only the inner end is known.
 */
static void place_calls(struct capture *capture, struct thread_start start, bool is_cut)
{
	size_t count = 0, skipped, run = 0;

	for (size_t i = start.c_frame; i < capture->c_frames.count; i++)
		count += !capture->c_frames.items[i].is_bare;
	if (capture->ends.count > count)
		return;
	skipped = is_cut ? 0 : count - capture->ends.count;
	for (size_t i = start.c_frame; run < capture->ends.count; i++) {
		struct c_frame *c_frame = &capture->c_frames.items[i];

		if (c_frame->is_bare)
			continue;
		if (skipped) {
			skipped--;
			continue;
		}
		c_frame->first_call = run ? capture->ends.items[run - 1] : start.call;
		c_frame->call_count = capture->ends.items[run++] - c_frame->first_call;
	}
}

static struct error *read_entry(struct capture *capture, const struct luajit_entry *entry,
				const struct module *chunk, const struct built_ins *built_ins)
{
	const struct c_frame c_frame = { entry->position,
					 entry->kind == LUAJIT_ENTRY_BARE_C_FRAME };
	const struct call lua = { chunk, "", entry->number, entry->position };
	const struct call built_in = { .name = built_ins->names[entry->number % BUILT_IN_COUNT] };

	if (entry->kind == LUAJIT_ENTRY_C_FRAME || entry->kind == LUAJIT_ENTRY_BARE_C_FRAME)
		TRY_ALLOC(vector_push(&capture->c_frames, c_frame));
	else if (entry->kind == LUAJIT_ENTRY_CALLED_BY_C)
		TRY_ALLOC(vector_push(&capture->ends, capture->calls.count));
	else
		TRY_ALLOC(vector_push(&capture->calls,
				      entry->kind == LUAJIT_ENTRY_LUA ? lua : built_in));
	return NULL;
}

struct error *capture_read(struct capture *capture, struct cursor bytes,
			   const struct built_ins *built_ins, struct catalog *catalog)
{
	const struct luajit_capture *header = cursor_bytes(&bytes, sizeof(*header));
	struct thread_start start = { 0 };
	const struct module *chunk = NULL;
	const struct luajit_entry *entry;

	capture->c_frames.count = capture->calls.count = capture->ends.count = 0;
	capture->header = header ? *header : (struct luajit_capture){ 0 };
	while (header && (entry = cursor_bytes(&bytes, sizeof(*entry)))) {
		const char *name = cursor_bytes(&bytes, align_up(entry->name_size, 8));

		if (name && entry->name_size)
			TRY_ALLOC(chunk = call_chunk(catalog, name, entry->name_size));
		if (entry->kind != LUAJIT_ENTRY_THREAD) {
			TRY(read_entry(capture, entry, chunk, built_ins));
			continue;
		}
		place_calls(capture, start, false);
		start = (struct thread_start){ capture->c_frames.count, capture->calls.count };
		capture->ends.count = 0;
	}
	if (capture->header.is_cut)
		TRY_ALLOC(vector_push(&capture->calls, (struct call){ .name = CUT_NAME }) &&
			  vector_push(&capture->ends, capture->calls.count));
	place_calls(capture, start, capture->header.is_cut);
	/* Threads that call each other have their C frames in turn. */
	vector_sort(&capture->c_frames, vector_compare_keys);
	return NULL;
}

void capture_deinit(struct capture *capture)
{
	vector_deinit(&capture->c_frames);
	vector_deinit(&capture->calls);
	vector_deinit(&capture->ends);
}

const struct c_frame *capture_c_frame_from(const struct capture *capture, uint64_t address)
{
	size_t rank = vector_rank(&capture->c_frames, address - 1);

	return rank < capture->c_frames.count ? &capture->c_frames.items[rank] : NULL;
}
