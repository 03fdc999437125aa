/* Finds the few symbols by which a build of CPython is known. Stripping leaves them in place. */
#pragma once

#include "modules/image.h"

enum python_export {
	EXPORT_ANY_VERSION,
	EXPORT_SINCE_3_9,
	EXPORT_SINCE_3_10,
	EXPORT_VERSION, /* from 3.11 */
	EXPORT_RUNTIME,
	EXPORT_CODE_TYPE,
	EXPORT_LOOP,
	EXPORT_COUNT,
};

/* What a file lacks is zeros. */
struct python_exports {
	GElf_Sym symbols[EXPORT_COUNT];
	uint64_t runtime_section; /* from 3.10, _PyRuntime has one of its own */
	uint64_t runtime_pointer; /* see recognition_find_pointer() */
};

/* Returns false, and quickly, for a file without CPython. */
bool python_exports_find(Elf *elf, struct python_exports *exports);
