#include "runtimes/v8/capture.h"

/* Returns whether more pieces follow. @text has no bytes if the piece is missing. */
static bool read_piece(struct cursor *from, struct v8_text *text)
{
	struct v8_piece_record record;

	cursor_copy(from, &record, sizeof(record));
	*text = (struct v8_text){ cursor_bytes(from, align_up(record.size, V8_WORD)), record.size,
				  record.width };
	if ((text->width != 1 && text->width != 2) || text->size % text->width ||
	    (text->bytes && text->size && !text->bytes[0] && !text->bytes[text->width - 1]))
		text->bytes = NULL;
	return !record.is_last && !from->failed;
}

/* Moves past a name, and gives a cursor at its start. */
static struct cursor skip_name(struct cursor *from)
{
	const struct cursor start = *from;
	struct v8_text text;

	while (read_piece(from, &text))
		continue;
	return start;
}

struct error *v8_capture_name(struct cursor pieces, struct buffer *utf8, const char **name)
{
	struct v8_text text;

	*name = NULL;
	utf8->size = 0;
	for (bool has_more = true; has_more; v8_text_to_utf8(text, utf8)) {
		has_more = read_piece(&pieces, &text);
		if (!text.bytes)
			return NULL;
	}
	*name = buffer_string(utf8);
	TRY_ALLOC(!utf8->failed);
	return NULL;
}

struct error *v8_capture_read(struct v8_capture *capture, struct cursor bytes)
{
	struct v8_result result;

	capture->frames.count = capture->functions.count = capture->scripts.count = 0;
	cursor_copy(&bytes, &result, sizeof(result));
	capture->leaf_mark = result.leaf_mark;
	for (uint32_t i = 0; i < result.frame_count && cursor_left(&bytes); i++) {
		struct v8_frame_record record;

		cursor_copy(&bytes, &record, sizeof(record));
		TRY_ALLOC(
			vector_push(&capture->frames,
				    (struct v8_captured_frame){
					    record.offset ? result.stack_start + record.offset : 0,
					    record.function, record.caller_mark }));
	}
	for (uint32_t i = 0; i < result.function_count && cursor_left(&bytes); i++) {
		struct v8_captured_function function = { 0 };

		cursor_copy(&bytes, &function.record, sizeof(function.record));
		function.name = skip_name(&bytes);
		TRY_ALLOC(vector_push(&capture->functions, function));
	}
	for (uint32_t i = 0; i < result.script_count && cursor_left(&bytes); i++) {
		struct v8_captured_script script = { 0 };

		cursor_copy(&bytes, &script.record, sizeof(script.record));
		script.name = skip_name(&bytes);
		TRY_ALLOC(vector_push(&capture->scripts, script));
	}
	return NULL;
}

void v8_capture_deinit(struct v8_capture *capture)
{
	vector_deinit(&capture->frames);
	vector_deinit(&capture->functions);
	vector_deinit(&capture->scripts);
}

static struct v8_captured_frame find_frame(const struct v8_capture *capture, uint64_t pointer)
{
	const size_t rank = vector_rank(&capture->frames, pointer);

	if (rank && capture->frames.items[rank - 1].pointer == pointer)
		return capture->frames.items[rank - 1];
	return (struct v8_captured_frame){ .function = V8_NO_FUNCTION };
}

struct v8_captured_function *v8_capture_find(const struct v8_capture *capture, uint64_t pointer)
{
	const uint16_t function = find_frame(capture, pointer).function;

	return function < capture->functions.count ? &capture->functions.items[function] : NULL;
}

uint16_t v8_capture_caller_mark(const struct v8_capture *capture, uint64_t pointer)
{
	return find_frame(capture, pointer).caller_mark;
}
