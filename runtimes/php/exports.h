/* Finds the few symbols by which a build of PHP is known. Stripping leaves them in place. */
#pragma once

#include "modules/image.h"

enum php_export {
	PHP_EXPORT_LOOP,
	PHP_EXPORT_GLOBALS,
	PHP_EXPORT_GLOBALS_OFFSET, /* a thread-safe build has this instead */
	PHP_EXPORT_FRAMELESS,	   /* from 8.4 */
	/* The functions that enter the loop. */
	PHP_EXPORT_EXECUTE,
	PHP_EXPORT_CALL,
	PHP_EXPORT_RESUME,
	PHP_EXPORT_COUNT,
};

/* What a file lacks is zeros. */
struct php_exports {
	GElf_Sym symbols[PHP_EXPORT_COUNT];
	uint64_t globals_pointer; /* see recognition_find_pointer() */
	/* Where the dynamic linker says how far from the thread pointer some variable is... */
	uint64_t tls_slot;
	uint64_t tls_variable; /* ...which has this offset in the file's thread-local block */
};

/* Returns false, and quickly, for a file without PHP. */
bool php_exports_find(Elf *elf, struct php_exports *exports);
