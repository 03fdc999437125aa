#include "runtimes/python/frames.h"

#include "core/text.h"
#include "runtimes/python/lines.h"

#define OWN_MODULE "[python]"
#define CUT_NAME "[outer Python frames]"
#define UNKNOWN_NAME "[unknown Python function]"

/* Which take 64 KiB, in each process that is sampled often. */
#define MAX_KNOWN_CALLS 2500

static struct error *find_module(const struct python_frames *maker, struct python_code *code)
{
	const struct python_code *owner = &maker->capture->codes.items[code->file_owner];
	char path[PYTHON_TEXT_SIZE];

	if (owner != code) {
		code->module = owner->module;
		code->globals = owner->globals;
		code->file.address = owner->file.address;
		return NULL;
	}
	if (code->file.bytes)
		python_text_to_utf8(&code->file, path);
	code->module = catalog_weak_module(maker->catalog,
					   code->file.bytes && *path ? path : OWN_MODULE, NULL);
	TRY_ALLOC(code->module);
	return NULL;
}

/*
 * Code from a string has a file such as <string>. Its plain name stays, since what replaces it at
 * its address may differ only in its class.
 */
static bool needs_qualifying(const struct python_frames *maker, const struct python_code *code)
{
	const char *path = code->module->path;

	return maker->objects->build->layout.frame_globals &&
	       (*path != '<' || text_starts_with(path, "<frozen "));
}

static struct error *find_symbol(const struct python_frames *maker, struct python_code *code)
{
	char text[PYTHON_TEXT_SIZE];
	const char *name = UNKNOWN_NAME;

	if (code->name.bytes) {
		python_text_to_utf8(&code->name, text);
		if (needs_qualifying(maker, code))
			TRY(qualified_names_find(maker->qualified_names, code, text));
		name = *text ? text : name;
	}
	/* Several functions may begin on one line. */
	code->variant = (uint16_t)hash_bytes(name, strlen(name));
	code->symbol = catalog_symbol(maker->catalog, code->module, name,
				      (uint64_t)code->first_line << 32);
	TRY_ALLOC(code->symbol);
	return NULL;
}

struct error *python_frames_name_codes(const struct python_frames *maker)
{
	vector_for_each(code, &maker->capture->codes) {
		TRY(python_objects_complete(maker->objects, code));
		TRY(find_module(maker, code));
		if (code->lines.bytes)
			code->lines_hash = hash_bytes(code->lines.bytes, code->lines.size) +
					   code->lines.is_partial;
	}
	for (size_t i = maker->capture->codes.count; i--;)
		TRY(find_symbol(maker, &maker->capture->codes.items[i]));
	return NULL;
}

static struct error *add_frame(struct catalog *catalog, const struct python_code *code,
			       uint32_t line, frame_list *frames)
{
	const struct source_line place = { .file = code->module->path,
					   .line = line,
					   .start_line = code->first_line };
	struct frame *frame, key = { .module = code->module,
				     .offset = code->symbol->start | line,
				     .kind = FRAME_INTERPRETED,
				     .language = LANGUAGE_PYTHON,
				     .variant = code->variant };

	while ((frame = catalog_frame(catalog, &key)) && frame->symbol &&
	       frame->symbol != code->symbol)
		key.variant++;
	TRY_ALLOC(frame && vector_push(frames, frame));
	if (!frame->symbol && code->first_line)
		TRY_ALLOC(catalog_set_lines(catalog, frame, &place, 1));
	frame->symbol = code->symbol;
	return NULL;
}

static struct error *add_cut(struct catalog *catalog, frame_list *frames)
{
	struct python_code code = { .module = catalog_module(catalog, OWN_MODULE, NULL) };

	TRY_ALLOC(code.module && (code.symbol = catalog_symbol(catalog, code.module, CUT_NAME, 0)));
	return add_frame(catalog, &code, 0, frames);
}

/* To decode the line table for each call would cost more than all else that a sample needs here. */
static struct error *add_call(struct python_frames *maker, const struct python_call *call,
			      frame_list *frames)
{
	const struct python_code *code = &maker->capture->codes.items[call->code];
	const unsigned minor_version = maker->objects->build->version->minor;
	const uint64_t key =
		hash_pair(code->lines_hash, map_key(code->symbol->id, (uint32_t)call->position));
	struct frame *frame = map_get(&maker->known_calls, key);

	if (frame && frame->symbol == code->symbol) {
		TRY_ALLOC(vector_push(frames, frame));
		return NULL;
	}
	TRY(add_frame(maker->catalog, code, python_line_at(code, minor_version, call->position),
		      frames));
	if (maker->known_calls.count >= MAX_KNOWN_CALLS)
		map_clear(&maker->known_calls);
	TRY_ALLOC(map_set(&maker->known_calls, key, frames->items[frames->count - 1]));
	return NULL;
}

struct error *python_frames_add(struct python_frames *maker, const struct python_run *run,
				frame_list *frames)
{
	for (size_t i = run->first_call; i < run->end_call; i++)
		TRY(add_call(maker, &maker->capture->calls.items[i], frames));
	return run->is_cut ? add_cut(maker->catalog, frames) : NULL;
}
