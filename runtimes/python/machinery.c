#include "runtimes/python/machinery.h"

#include "core/text.h"

/* The starts of the names of functions that only run bytecode, or pass a call on. */
static const char *const dispatchers[] = {
	"_PyEval_EvalFrame",
	"PyEval_EvalFrame",
	"_PyEval_EvalCode",
	"PyEval_EvalCode",
	"_PyEval_Vector",
	"_PyEval_Frame",
	"_PyEvalFrame",
	"_PyFrame_",
	"_TAIL_CALL_",
	"_PyFunction_Vectorcall",
	"_PyFunction_FastCall",
	"function_code_fastcall",
	"PyObject_Call",
	"_PyObject_Call",
	"PyObject_Vectorcall",
	"_PyObject_Vectorcall",
	"_PyObject_FastCall",
	"_PyObject_MakeTpCall",
	"PyVectorcall_",
	"_PyVectorcall_",
	"_Py_VectorCall",
	"_Py_BuiltinCall",
	"_Py_CallBuiltin",
	"_PyCallMethodDescriptor",
	"object_vacall",
	"callmethod",
	"call_function",
	"do_call_core",
	"trace_call_function",
	"cfunction_call",
	"cfunction_vectorcall",
	"method_vectorcall",
	"_PyMethod_Vectorcall",
	"vectorcall_",
	"call_method",
	"call_unbound",
	"call_attribute",
	"slot_",
	"_Py_slot_",
	"wrap_call",
	"wrap_init",
	"wrapper_call",
	"wrapperdescr_",
	"type_call",
	"type_vectorcall",
	"gen_send",
	"gen_iternext",
	"_PyGen_Send",
	"PyGen_am_send",
	"PyIter_Send",
	"PyIter_Next",
	"py_trampoline_evaluator",
};

/* The same for those that do more, and are often on the way to Python code. */
static const char *const services[] = {
	"Py",
	"_Py",
	"pymain_",
	"pyrun_",
	"run_mod",
	"run_eval_code_obj",
	"thread_run",
	"t_bootstrap",
	"pythread_wrapper",
	"context_run",
	"builtin_exec",
	"builtin_eval",
	"builtin_next",
	"builtin_getattr",
	"builtin___import__",
	"builtin___build_class__",
	"import_",
	"property_descr_",
	"partial_call",
	"partial_vectorcall",
	"gen_throw",
	"_gen_throw",
	"gen_close",
	"async_gen_",
};

/* The collector stays, also above a finalizer that it has called. */
static const char *const collectors[] = { "PyGC_", "_PyGC_", "_Py_RunGC" };

/* The file may also have a program that embeds the interpreter, and libraries. */
enum machinery python_find_machinery(const struct runtime_build *build, const struct frame *frame)
{
	const char *name = frame->symbol ? frame->symbol->name : NULL;

	/* With -X perf, each call also has a trampoline that is named for it. */
	if (frame->kind == FRAME_JIT && name && text_starts_with(name, "py::"))
		return MACHINERY_DISPATCH;
	if (!build)
		return MACHINERY_NONE;
	if (!name)
		return MACHINERY_SERVICE;
	if (TEXT_STARTS_WITH_ANY(name, dispatchers))
		return MACHINERY_DISPATCH;
	if (TEXT_STARTS_WITH_ANY(name, collectors))
		return MACHINERY_NONE;
	return TEXT_STARTS_WITH_ANY(name, services) ? MACHINERY_SERVICE : MACHINERY_NONE;
}
