#include "runtimes/php/capture.h"

static struct php_run *last_run(const struct php_capture *capture)
{
	return capture->runs.count ? &capture->runs.items[capture->runs.count - 1] : NULL;
}

/* The first call that is in no run. */
static uint32_t first_loose_call(const struct php_capture *capture)
{
	return capture->runs.count ? last_run(capture)->end_call : 0;
}

/* Gives @run the calls that are in none, and adds it if it has any. */
static struct error *add_run(struct php_capture *capture, struct php_run run)
{
	run.first_call = first_loose_call(capture);
	run.end_call = capture->calls.count;
	run.place = PHP_NOWHERE;
	run.is_internal = run.frame && run.end_call == run.first_call + 1 &&
			  capture->calls.items[run.first_call].entry.flags & PHP_CALL_IS_INTERNAL;
	TRY_ALLOC((run.first_call == run.end_call && !run.is_cut) ||
		  vector_push(&capture->runs, run));
	return NULL;
}

/* The waiting generators join the run of the one that they wait for, unless that has just ended. */
static struct error *add_delegation(struct php_capture *capture, uint64_t outermost)
{
	struct php_call *calls = capture->calls.items;
	struct php_run *run = last_run(capture);

	for (size_t i = first_loose_call(capture), end = capture->calls.count; i + 1 < end; i++) {
		const struct php_call outer = calls[i];

		calls[i] = calls[--end];
		calls[end] = outer;
	}
	if (!run || !run->generator)
		return add_run(capture, (struct php_run){ outermost, outermost });
	run->end_call = capture->calls.count;
	return NULL;
}

static struct error *add_text(struct php_capture *capture, const struct php_entry *entry,
			      struct cursor *characters)
{
	struct php_text text = { entry->address, .size = entry->size, .hash = entry->hash,
				 .is_of_class = entry->kind == PHP_ENTRY_UNREAD_CLASS,
				 .is_permanent = entry->flags & PHP_TEXT_IS_PERMANENT };

	if (entry->flags & PHP_TEXT_IS_COPIED)
		text.bytes = cursor_bytes(characters, align_up(entry->size, sizeof(uint64_t)));
	/* A read that has failed leaves zeros. */
	if (text.bytes && (!text.size || !*text.bytes))
		text.bytes = NULL;
	TRY_ALLOC(vector_push(&capture->texts, text));
	return NULL;
}

static struct error *add_call(struct php_capture *capture, const struct php_entry *entry)
{
	struct php_call call = { 0 };

	memcpy(&call.entry, entry, sizeof(call.entry));
	if (MAX(call.entry.name, call.entry.class_name) < capture->texts.count &&
	    call.entry.file < capture->texts.count)
		TRY_ALLOC(vector_push(&capture->calls, call));
	return NULL;
}

static struct error *read_entry(struct php_capture *capture, const struct php_entry *entry,
				struct cursor *characters)
{
	struct php_call *call =
		capture->calls.count ? &capture->calls.items[capture->calls.count - 1] : NULL;

	switch (entry->kind) {
	case PHP_ENTRY_CALL:
		return add_call(capture, entry);
	case PHP_ENTRY_TEXT:
	case PHP_ENTRY_UNREAD_CLASS:
		return add_text(capture, entry, characters);
	case PHP_ENTRY_UNREAD_FUNCTION:
		if (call)
			call->unread_function = entry->address;
		return NULL;
	case PHP_ENTRY_UNREAD_OP:
		if (call)
			call->unread_op = entry->address;
		return NULL;
	case PHP_ENTRY_RUN:
		return add_run(capture, (struct php_run){ entry->address });
	case PHP_ENTRY_GENERATOR:
		if (capture->runs.count)
			last_run(capture)->generator = entry->address;
		return NULL;
	case PHP_ENTRY_DELEGATION:
		return add_delegation(capture, entry->address);
	case PHP_ENTRY_FIBER:
		capture->own_run_count = MIN(capture->own_run_count, capture->runs.count);
		return NULL;
	case PHP_ENTRY_CUT:
		/* Of a delegation, it is the inner calls that are missing. */
		if (entry->address)
			capture->calls.count = first_loose_call(capture);
		return add_run(capture, (struct php_run){ .is_cut = true });
	default:
		return NULL;
	}
}

struct error *php_capture_read(struct php_capture *capture, struct cursor bytes)
{
	struct cursor characters = bytes;
	const struct php_entry *entry;

	do
		entry = cursor_bytes(&characters, sizeof(*entry));
	while (entry && entry->kind != PHP_ENTRY_END);
	capture->texts.count = capture->calls.count = capture->runs.count = 0;
	capture->own_run_count = SIZE_MAX;
	TRY_ALLOC(vector_push(&capture->texts, (struct php_text){ .has_been_sought = true }));
	while ((entry = cursor_bytes(&bytes, sizeof(*entry))) && entry->kind != PHP_ENTRY_END)
		TRY(read_entry(capture, entry, &characters));
	capture->own_run_count = MIN(capture->own_run_count, capture->runs.count);
	return NULL;
}

void php_capture_deinit(struct php_capture *capture)
{
	vector_deinit(&capture->texts);
	vector_deinit(&capture->calls);
	vector_deinit(&capture->runs);
}
