#include "runtimes/ruby/machinery.h"

#include "core/text.h"

/* The starts of the names of functions that only run bytecode, or pass a call on. */
static const char *const dispatchers[] = {
	"vm_exec",	     "rb_vm_exec",
	"jit_exec",	     "vm_sendish",
	"rb_vm_send",	     "rb_vm_opt_send",
	"rb_vm_invoke",	     "vm_invoke_",
	"vm_call",	     "rb_vm_call",
	"vm_push_frame",     "rb_vm_pop_frame",
	"vm_yield",	     "invoke_block",
	"invoke_iseq_block", "invoke_bmethod",
	"call_cfunc_",	     "ractor_safe_call_cfunc_",
	"builtin_invoker",   "rb_yield",
	"rb_funcall",	     "rb_call0",
	"rb_block_call",     "rb_iterate",
	"CALLER_SETUP_ARG",  "setup_parameters_complex",
};

/* The same for all its functions that a program which embeds it is unlikely to have too. */
static const char *const prefixes[] = { "rb_", "ruby_", "vm_" };

/* Those that only begin a thread or a process. */
static const char *const roots[] = { "_start", "main" };

/*
 * A core method's C function has the method's own frame before it, so all of the interpreter is
 * hidden on the way to Ruby code. Its static functions have no prefix, so in the file of a program
 * that embeds it they stay.
 */
enum machinery ruby_find_machinery(const struct runtime_build *build, const struct frame *frame)
{
	const char *name = frame->symbol ? frame->symbol->name : NULL;

	if (!build || (name && TEXT_STARTS_WITH_ANY(name, roots)))
		return MACHINERY_NONE;
	if (name && TEXT_STARTS_WITH_ANY(name, dispatchers))
		return MACHINERY_DISPATCH;
	if (!name || TEXT_STARTS_WITH_ANY(name, prefixes) ||
	    strstr(text_basename(frame->module->path), "ruby"))
		return MACHINERY_SERVICE;
	return MACHINERY_NONE;
}
