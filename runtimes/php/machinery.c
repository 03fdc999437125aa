#include "runtimes/php/machinery.h"

#include <fnmatch.h>

/* The first pattern that matches a function's name decides. */
static const struct {
	const char *pattern;
	enum machinery machinery;
} patterns[] = {
	/* These only run opcodes, or pass a call on. */
	{ "execute_ex*", MACHINERY_DISPATCH },
	{ "execute_internal", MACHINERY_DISPATCH },
	{ "zend_execute", MACHINERY_DISPATCH },
	{ "ZEND_*_HANDLER*", MACHINERY_DISPATCH },
	{ "zend_*_helper_SPEC*", MACHINERY_DISPATCH },
	{ "zend_call_function*", MACHINERY_DISPATCH },
	{ "zend_call_known_*", MACHINERY_DISPATCH },
	{ "zend_call_method*", MACHINERY_DISPATCH },
	{ "_call_user_function_impl", MACHINERY_DISPATCH },
	{ "zend_init_*execute_data", MACHINERY_DISPATCH },
	{ "zend_generator_resume*", MACHINERY_DISPATCH },
	{ "zend_generator_iterator_*", MACHINERY_DISPATCH },
	{ "zend_user_it_*", MACHINERY_DISPATCH },
	{ "zend_jit_trace_execute*", MACHINERY_DISPATCH },
	{ "zend_jit_leave_*_helper*", MACHINERY_DISPATCH },
	/* An internal function has a frame of PHP's, with its name. */
	{ "zi[fm]_*", MACHINERY_DISPATCH },

	/* Work that stays, also above the callbacks, destructors and autoloaders that it calls. */
	{ "zend_*sort*", MACHINERY_NONE },
	{ "zend_gc_*", MACHINERY_NONE },
	{ "zend_compile*", MACHINERY_NONE },

	/* The rest of the engine, and what starts a script. */
	{ "zend_*", MACHINERY_SERVICE },
	{ "_zend_*", MACHINERY_SERVICE },
	{ "zval_*", MACHINERY_SERVICE },
	{ "rc_dtor_func", MACHINERY_SERVICE },
	{ "php_execute_script*", MACHINERY_SERVICE },
	{ "php_array_user_compare*", MACHINERY_SERVICE },
	{ "call_user_compare", MACHINERY_SERVICE },
	{ "spl_perform_autoload", MACHINERY_SERVICE },
	{ "do_cli", MACHINERY_SERVICE },
	{ "finish", MACHINERY_SERVICE }, /* these two are the root of a fiber */
	{ "trampoline", MACHINERY_SERVICE },
};

/* The file also has the built-in extensions, and may have a program that embeds the engine. */
enum machinery php_find_machinery(const struct runtime_build *build, const struct frame *frame)
{
	const char *name = frame->symbol ? frame->symbol->name : NULL;

	if (!build)
		return MACHINERY_NONE;
	if (!name)
		return MACHINERY_SERVICE;
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (fnmatch(patterns[i].pattern, name, 0) == 0)
			return patterns[i].machinery;
	}
	return MACHINERY_NONE;
}
