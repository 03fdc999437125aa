#include "runtimes/art/native_frames.h"

#include "core/text.h"
#include "runtimes/art/method.h"

/*
 * Parts of the names, mangled or not, of the interpreters and of the stubs that calls go through.
 */
static const char *const dispatchers[] = {
	"art::interpreter::",
	"_ZN3art11interpreter",
	"ExecuteSwitchImpl",
	"Mterp",
	"mterp_",
	"Nterp",
	"nterp_",
	"art::ArtMethod::Invoke",
	"_ZN3art9ArtMethod6Invoke",
	"jni_trampoline",
	"art_quick_invoke_stub",
	"art_quick_invoke_static_stub",
	"art_quick_to_interpreter_bridge",
	"artQuickToInterpreterBridge",
};

static bool is_dispatcher(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(dispatchers); i++) {
		if (strstr(name, dispatchers[i]))
			return true;
	}
	return false;
}

/* The interpreter calls these to run the rest of a long loop's method as compiled code. */
static bool is_replacer(const char *name)
{
	return name &&
	       (strstr(name, "MaybeDoOnStackReplacement") || strstr(name, "art_quick_osr_stub"));
}

static enum machinery machinery_named(const char *name)
{
	if (is_replacer(name))
		return MACHINERY_REPLACEMENT;
	return is_dispatcher(name) ? MACHINERY_DISPATCH : MACHINERY_SERVICE;
}

/* Each new frame of any program comes here, so a path is measured once. */
static inline bool ends_with(const char *path, size_t length, const char *suffix)
{
	return length >= strlen(suffix) &&
	       memcmp(path + length - strlen(suffix), suffix, strlen(suffix)) == 0;
}

bool native_frames_is_art_file(const char *path)
{
	size_t length = text_path_length(path);

	return ends_with(path, length, "/libart.so") || ends_with(path, length, "/libartd.so");
}

/* Under /data/dalvik-cache such an ELF file is named for its source, as NAME@classes.dex. */
static bool is_precompiled(const struct frame *frame)
{
	const char *path = frame->module->path;
	size_t length = text_path_length(path);

	return frame->kind == FRAME_USER &&
	       (ends_with(path, length, ".oat") || ends_with(path, length, ".odex") ||
		ends_with(path, length, "@classes.dex"));
}

static const char *name_of(const struct frame *frame)
{
	return frame->symbol ? frame->symbol->name : NULL;
}

/* Precompiled files and the JIT have stubs too. Code that methods share may have lost its class. */
static bool is_stub(const char *name)
{
	return name && !strchr(name, '.') && !strstr(name, "[DEDUPED]");
}

enum machinery native_frames_find_machinery(const struct runtime_build *build,
					    const struct frame *frame)
{
	const char *name = name_of(frame);

	if (build || native_frames_is_art_file(frame->module->path) ||
	    (is_precompiled(frame) && is_stub(name)))
		return machinery_named(name);
	return name && strcmp(name, "art_jni_trampoline") == 0 ? MACHINERY_DISPATCH
							       : MACHINERY_NONE;
}

struct error *native_frames_translate(struct catalog *catalog, struct frame *frame,
				      struct frame **own)
{
	const char *name = name_of(frame);
	struct frame key = *frame;

	if (!is_precompiled(frame) || is_stub(name))
		return NULL;
	key.language = LANGUAGE_JAVA;
	TRY_ALLOC(*own = catalog_frame(catalog, &key));
	if (!name)
		(*own)->symbol = (*own)->symbol ?: frame->symbol;
	else if (!frame->language || frame->symbol->start != SYMBOL_NO_START)
		TRY_ALLOC((*own)->symbol = method_symbol(catalog, name));
	if (!(*own)->line_count && frame->line_count)
		TRY_ALLOC(catalog_set_lines(catalog, *own, frame->lines, frame->line_count));
	return NULL;
}
