#include "runtimes/python/capture.h"

#include "runtimes/python/walker.h"

struct error *python_capture_add_run(struct python_capture *capture, uint64_t address,
				     size_t end_call, bool is_cut)
{
	const struct python_run run = { address, python_capture_first_loose(capture), end_call,
					is_cut };

	TRY_ALLOC((run.first_call == end_call && !is_cut) || vector_push(&capture->runs, run));
	return NULL;
}

/* A read that has failed leaves zeros. */
static bool is_zeros(const uint8_t *bytes, size_t size)
{
	return size && !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static struct python_object read_object(struct cursor *from, const struct python_entry *entry)
{
	struct python_object object = { entry->address,
					cursor_bytes(from, align_up(entry->value, 8)), entry->value,
					entry->width, entry->kind == PYTHON_ENTRY_FIRST_LINES };

	if (object.bytes && (!object.width || is_zeros(object.bytes, object.size)))
		object.bytes = NULL;
	return object;
}

static struct error *add_code(struct python_capture *capture, const struct python_entry *entry)
{
	const struct python_code code = { entry->address, .first_line = entry->value,
					  .file_owner = MIN(entry->code, capture->codes.count) };

	TRY_ALLOC(vector_push(&capture->codes, code));
	return NULL;
}

static struct error *read_about_code(struct python_capture *capture, struct cursor *from,
				     const struct python_entry *entry)
{
	const struct python_call call = { entry->address, (int32_t)entry->value, entry->code };
	struct python_code *code = &capture->codes.items[entry->code];

	if (entry->kind == PYTHON_ENTRY_CALL)
		TRY_ALLOC(vector_push(&capture->calls, call));
	else if (entry->kind == PYTHON_ENTRY_GLOBALS)
		code->globals = entry->address;
	else if (entry->kind == PYTHON_ENTRY_NAME)
		code->name = read_object(from, entry);
	else if (entry->kind == PYTHON_ENTRY_FILE)
		code->file = read_object(from, entry);
	else if (entry->kind == PYTHON_ENTRY_LINES || entry->kind == PYTHON_ENTRY_FIRST_LINES)
		code->lines = read_object(from, entry);
	return NULL;
}

struct error *python_capture_read(struct python_capture *capture, struct cursor bytes)
{
	const struct python_entry *entry;

	capture->codes.count = capture->calls.count = capture->runs.count = 0;
	capture->is_cut = false;
	while ((entry = cursor_bytes(&bytes, sizeof(*entry)))) {
		bool is_cut = entry->kind == PYTHON_ENTRY_CUT;

		if (is_cut && !entry->address)
			capture->is_cut = true;
		else if (is_cut || entry->kind == PYTHON_ENTRY_RUN)
			TRY(python_capture_add_run(capture, entry->address, capture->calls.count,
						   is_cut));
		else if (entry->kind == PYTHON_ENTRY_DISCARD)
			capture->calls.count = python_capture_first_loose(capture);
		else if (entry->kind == PYTHON_ENTRY_CODE)
			TRY(add_code(capture, entry));
		else if (entry->code < capture->codes.count)
			TRY(read_about_code(capture, &bytes, entry));
	}
	return NULL;
}

void python_capture_deinit(struct python_capture *capture)
{
	vector_deinit(&capture->codes);
	vector_deinit(&capture->calls);
	vector_deinit(&capture->runs);
}
