#include "pipeline/live/frame_copy.h"

static const struct module *copy_module(struct catalog *catalog, const struct module *module)
{
	return catalog_weak_module(catalog, module->path, &module->build_id);
}

/* These replace a pointer, unless it is NULL, and fail without memory. */
static bool copy_string(struct catalog *catalog, const char **text)
{
	return !*text || (*text = catalog_weak_string(catalog, *text));
}

static bool copy_symbol(struct catalog *catalog, struct symbol **symbol)
{
	const struct symbol *from = *symbol;
	const struct module *module;

	if (!from)
		return true;
	module = copy_module(catalog, from->module);
	*symbol = module ? catalog_symbol(catalog, module, from->name, from->start) : NULL;
	return *symbol;
}

static bool copy_lines(struct catalog *catalog, struct frame *to, const struct frame *from)
{
	CLEANUP(vector_deinit) VECTOR(struct source_line) lines = { 0 };

	for (uint32_t i = 0; i < from->line_count; i++) {
		struct source_line line = from->lines[i];

		if (!copy_symbol(catalog, &line.inlined) || !copy_string(catalog, &line.file) ||
		    !vector_push(&lines, line))
			return false;
	}
	return !lines.count || catalog_set_lines(catalog, to, lines.items, lines.count);
}

struct frame *frame_copy(struct catalog *catalog, const struct frame *frame)
{
	const size_t known = catalog->frames.count;
	struct frame key = *frame, *copy;

	key.module = copy_module(catalog, frame->module);
	copy = key.module ? catalog_frame(catalog, &key) : NULL;
	if (!copy || copy->id < known)
		return copy;
	copy->machinery = frame->machinery;
	copy->symbol = frame->symbol;
	return copy_symbol(catalog, &copy->symbol) && copy_lines(catalog, copy, frame) ? copy
										       : NULL;
}
