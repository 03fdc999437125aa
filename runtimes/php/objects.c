#include "runtimes/php/objects.h"

/* What one sample has had read. */
struct completion {
	struct php_objects *objects;
	struct php_capture *capture;
	bool has_read_shared; /* something that only holds if opcache has not been reset */
};

static bool read_string(const struct php_objects *objects, uint64_t address,
			struct php_string *string)
{
	return runtime_memory_read(objects->memory, address, string, sizeof(*string)) &&
	       (string->flags & PHP_STRING_TYPE_MASK) == PHP_STRING_TYPE;
}

static struct error *read_text(struct completion *work, struct php_text *text)
{
	struct php_objects *objects = work->objects;
	uint64_t address = text->address;
	struct php_string string, again;
	char *bytes;

	text->has_been_sought = true;
	if (text->is_of_class &&
	    !runtime_memory_read(objects->memory, address + objects->layout->class_name, &address,
				 sizeof(address)))
		return NULL;
	if (!read_string(objects, address, &string) || !string.length ||
	    (text->hash ? text->hash != (uint32_t)string.hash
			: !(string.flags & PHP_STRING_IS_PERMANENT)))
		return NULL;
	text->size = MIN(string.length, PHP_MAX_TEXT);
	TRY_ALLOC(bytes = arena_alloc(&objects->copies, text->size));
	if (runtime_memory_read(objects->memory, address + sizeof(string), bytes, text->size) &&
	    *bytes && read_string(objects, address, &again) && again.hash == string.hash)
		text->bytes = bytes;
	work->has_read_shared |= !text->hash;
	return NULL;
}

/* Sets @number to that of a new text, unless @address is 0. */
static struct error *add_text(struct php_capture *capture, uint64_t address, bool is_of_class,
			      uint16_t *number)
{
	if (!address || capture->texts.count > UINT16_MAX)
		return NULL;
	*number = capture->texts.count;
	TRY_ALLOC(vector_push(&capture->texts,
			      (struct php_text){ address, .is_of_class = is_of_class }));
	return NULL;
}

static uint64_t member(struct cursor function, uint16_t offset, size_t size)
{
	cursor_seek(&function, offset);
	return cursor_uint(&function, size);
}

static struct error *read_function(struct completion *work, struct php_call *call)
{
	const struct php_layout *at = work->objects->layout;
	uint8_t bytes[PHP_MAX_FUNCTION_SIZE] = { 0 };
	const struct cursor from = cursor_over(bytes, MIN(at->function_size, sizeof(bytes)));
	const uint64_t op = call->unread_op;
	struct php_function function;

	call->unread_op = 0;
	if (!runtime_memory_read(work->objects->memory, call->unread_function, bytes, from.size))
		return NULL;
	memcpy(&function, bytes, sizeof(function));
	if (function.type != PHP_FUNCTION_USER || !function.name)
		return NULL;
	if ((op - member(from, at->function_ops, sizeof(uint64_t))) / sizeof(struct php_op) <
	    member(from, at->function_op_count, sizeof(uint32_t)))
		call->unread_op = op;
	call->entry.first_line = member(from, at->function_first_line, sizeof(uint32_t));
	TRY(add_text(work->capture, function.name, false, &call->entry.name));
	TRY(add_text(work->capture, function.scope, true, &call->entry.class_name));
	return add_text(work->capture, member(from, at->function_file, sizeof(uint64_t)), false,
			&call->entry.file);
}

static struct error *complete_text(struct completion *work, uint16_t number)
{
	struct php_text *text = &work->capture->texts.items[number];

	return text->bytes || text->has_been_sought ? NULL : read_text(work, text);
}

static struct error *complete_call(struct completion *work, struct php_call *call)
{
	struct php_op op;

	if (call->unread_function)
		TRY(read_function(work, call));
	TRY(complete_text(work, call->entry.name));
	TRY(complete_text(work, call->entry.class_name));
	TRY(complete_text(work, call->entry.file));
	if (call->unread_op &&
	    runtime_memory_read(work->objects->memory, call->unread_op, &op, sizeof(op))) {
		call->entry.line = op.line;
		work->has_read_shared = true;
	}
	return NULL;
}

/*
 * opcache fills its memory upwards, and a reset clears it. So it is taken not to have been reset if
 * the highest of the permanent strings that the sample has is still there.
 */
static bool has_opcache_stayed(const struct completion *work)
{
	const struct php_text *highest = NULL;
	struct php_string string;

	vector_for_each(text, &work->capture->texts) {
		if (text->is_permanent && (!highest || text->address > highest->address))
			highest = text;
	}
	return !highest || (read_string(work->objects, highest->address, &string) &&
			    (uint32_t)string.hash == highest->hash);
}

static void forget_shared(struct php_capture *capture)
{
	vector_for_each(text, &capture->texts) {
		if (text->has_been_sought && !text->hash)
			text->bytes = NULL;
	}
	vector_for_each(call, &capture->calls) {
		if (call->unread_op)
			call->entry.line = 0;
	}
}

struct error *php_objects_complete(struct php_objects *objects, struct php_capture *capture)
{
	struct completion work = { objects, capture };

	vector_for_each(call, &capture->calls)
		TRY(complete_call(&work, call));
	if (work.has_read_shared && !has_opcache_stayed(&work))
		forget_shared(capture);
	return NULL;
}
