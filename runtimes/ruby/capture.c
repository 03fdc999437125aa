#include "runtimes/ruby/capture.h"

/* A template's engine evaluates a preamble at lines before the first, which are no place in it. */
static uint32_t line_of(const struct ruby_entry *entry)
{
	return MAX((int32_t)entry->value, 0);
}

static struct error *add_text(struct ruby_capture *capture, struct cursor *from,
			      const struct ruby_entry *entry)
{
	struct ruby_text text = { .size = MIN(entry->value, RUBY_MAX_TEXT) };

	if (entry->kind == RUBY_ENTRY_TEXT)
		text.bytes = cursor_bytes(from, align_up(entry->value, sizeof(uint64_t)));
	else
		text.address = cursor_u64(from);
	TRY_ALLOC(from->failed || vector_push(&capture->texts, text));
	return NULL;
}

static struct error *add_function(struct ruby_capture *capture, struct cursor *from,
				  const struct ruby_entry *entry)
{
	struct ruby_function function = { .first_line = line_of(entry), .type = entry->type };
	struct ruby_names *names = &function.names;

	cursor_copy(from, names, sizeof(*names));
	if (MAX(names->label, names->path) >= capture->texts.count ||
	    names->owner >= capture->texts.count)
		*names = (struct ruby_names){ 0 };
	TRY_ALLOC(vector_push(&capture->functions, function));
	return NULL;
}

static struct error *add_call(struct ruby_capture *capture, const struct ruby_entry *entry)
{
	const struct ruby_call call = { entry->number < capture->functions.count ? entry->number
										 : 0,
					line_of(entry), entry->kind == RUBY_ENTRY_ENTERED_CALL };

	TRY_ALLOC(vector_push(&capture->calls, call));
	return NULL;
}

struct error *ruby_capture_read(struct ruby_capture *capture, struct cursor bytes)
{
	const struct ruby_entry *entry;

	capture->texts.count = capture->functions.count = capture->calls.count = 0;
	TRY_ALLOC(vector_extend(&capture->texts, 1) && vector_extend(&capture->functions, 1));
	cursor_copy(&bytes, &capture->head, sizeof(capture->head));
	while ((entry = cursor_bytes(&bytes, sizeof(*entry)))) {
		if (entry->kind == RUBY_ENTRY_CALL || entry->kind == RUBY_ENTRY_ENTERED_CALL)
			TRY(add_call(capture, entry));
		else if (entry->kind == RUBY_ENTRY_FUNCTION)
			TRY(add_function(capture, &bytes, entry));
		else if (entry->kind == RUBY_ENTRY_TEXT || entry->kind == RUBY_ENTRY_ABSENT_TEXT)
			TRY(add_text(capture, &bytes, entry));
	}
	return NULL;
}

void ruby_capture_deinit(struct ruby_capture *capture)
{
	vector_deinit(&capture->texts);
	vector_deinit(&capture->functions);
	vector_deinit(&capture->calls);
}

bool ruby_capture_find_frame(const struct ruby_capture *capture, uint64_t address, size_t *index)
{
	const uint64_t offset = address - capture->head.first_frame;

	if (address < capture->head.first_frame || address >= capture->head.frames_end)
		return false;
	*index = offset / capture->frame_size;
	return offset % capture->frame_size == 0;
}
