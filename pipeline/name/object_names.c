#include "pipeline/name/object_names.h"

#include "runtimes/art/method.h"
#include "runtimes/language.h"

/* The variants of perf maps and jitdump files count from 0, and stay below this. */
#define FIRST_VARIANT (UINT32_C(1) << 31)

static struct error *add_lines(struct object_names *names, struct image *dwarf, struct frame *frame)
{
	if (!dwarf->parts[IMAGE_DEBUG_INFO].data) {
		struct image **oldest = &names->open[names->opened_count++ % OBJECT_NAMES_MAX_OPEN];

		if (*oldest)
			image_free_part(*oldest, IMAGE_DEBUG_INFO);
		image_release(*oldest);
		*oldest = image_hold(dwarf);
	}
	return namer_add_generated_lines(names->namer, frame, dwarf);
}

/* ART also compiles stubs, such as art_jni_trampoline, which are in no class. */
static bool is_method(const struct debug_function *function)
{
	return function->object->is_from_art && strchr(function->code.name, '.');
}

static struct error *name(struct object_names *names, const struct debug_function *function,
			  struct frame *frame)
{
	struct catalog *catalog = names->namer->catalog;
	const struct jit_code *code = &function->code;

	frame->symbol = frame->language
				? method_symbol(catalog, code->name)
				: catalog_symbol(catalog, frame->module, code->name, code->start);
	TRY_ALLOC(frame->symbol);
	return function->object->dwarf ? add_lines(names, function->object->dwarf, frame) : NULL;
}

struct error *object_names_replace(struct object_names *names,
				   const struct debug_function *function, struct frame **frame)
{
	struct frame key = **frame, **latest;

	key.variant = FIRST_VARIANT | function->hash;
	TRY_ALLOC(vector_extend(&names->latest, (size_t)key.id + 1));
	latest = &names->latest.items[key.id];
	if (!*latest || (*latest)->variant != key.variant) {
		key.language = is_method(function) ? LANGUAGE_JAVA : LANGUAGE_NATIVE;
		TRY_ALLOC(*latest = catalog_frame(names->namer->catalog, &key));
	}
	*frame = *latest;
	return (*frame)->symbol ? NULL : name(names, function, *frame);
}

void object_names_forget_frames(struct object_names *names)
{
	vector_deinit(&names->latest);
}

void object_names_deinit(struct object_names *names)
{
	vector_deinit(&names->latest);
	for (size_t i = 0; i < OBJECT_NAMES_MAX_OPEN; i++)
		image_release(names->open[i]);
}
