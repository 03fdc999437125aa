#include "runtimes/python/exports.h"

#include "runtimes/recognition.h"

static const char *const names[EXPORT_COUNT] = {
	[EXPORT_ANY_VERSION] = "PyEval_EvalFrameEx",
	[EXPORT_SINCE_3_9] = "PyCMethod_New",
	[EXPORT_SINCE_3_10] = "Py_NewRef",
	[EXPORT_VERSION] = "Py_Version",
	[EXPORT_RUNTIME] = "_PyRuntime",
	[EXPORT_CODE_TYPE] = "PyCode_Type",
	[EXPORT_LOOP] = "_PyEval_EvalFrameDefault",
};

bool python_exports_find(Elf *elf, struct python_exports *exports)
{
	GElf_Shdr runtime;
	const bool has_section = recognition_find_section(elf, ".PyRuntime", &runtime);
	const char *mark = has_section ? NULL : names[EXPORT_ANY_VERSION];

	*exports = (struct python_exports){ .runtime_section = has_section ? runtime.sh_addr : 0 };
	recognition_find_symbols(elf, SHT_DYNSYM, mark, names, EXPORT_COUNT, exports->symbols);
	if (exports->symbols[EXPORT_RUNTIME].st_value)
		exports->runtime_pointer = recognition_find_pointer(elf, names[EXPORT_RUNTIME]);
	/* A program that embeds the interpreter need not export it. */
	if (has_section && !exports->symbols[EXPORT_LOOP].st_value)
		recognition_find_symbols(elf, SHT_SYMTAB, NULL, names, EXPORT_COUNT,
					 exports->symbols);
	return exports->runtime_section || exports->symbols[EXPORT_ANY_VERSION].st_value;
}
