#include "runtimes/v8/machinery.h"

#include "core/text.h"

#define BUILT_IN "Builtins_"

/* The starts of the names of built-ins that only run bytecode, or pass a call on. */
static const char *const dispatchers[] = {
	"Interpreter",
	"Baseline",
	"JSEntry",
	"JSRunMicrotasks",
	"JSConstruct",
	"JSBuiltins",
	"Call",
	"Construct",
	"CEntry",
	"AdaptorWith",
	"DirectCEntry",
	"FunctionPrototypeCall",
	"FunctionPrototypeApply",
	"ReflectApply",
	"ResumeGenerator",
};

/* The same for the mangled names of V8's C++ functions, which are often on the way to a call. */
static const char *const services[] = { "_ZN2v8", "_ZNK2v8" };

static enum machinery of_built_in(const char *name)
{
	if (text_ends_with(name, "Handler") || TEXT_STARTS_WITH_ANY(name, dispatchers))
		return MACHINERY_DISPATCH;
	return MACHINERY_SERVICE;
}

/* The file may also have Node.js and its libraries. */
enum machinery v8_find_machinery(const struct runtime_build *build, const struct frame *frame)
{
	const char *name = frame->symbol ? frame->symbol->name : NULL;

	if (!build)
		return MACHINERY_NONE;
	/* A stripped file names no built-in, so their time is best booked to their callers. */
	if (!name)
		return frame->offset - build->file_offset < build->description.code_size
			       ? MACHINERY_DISPATCH
			       : MACHINERY_SERVICE;
	if (text_starts_with(name, BUILT_IN))
		return of_built_in(name + strlen(BUILT_IN));
	return TEXT_STARTS_WITH_ANY(name, services) ? MACHINERY_SERVICE : MACHINERY_NONE;
}
