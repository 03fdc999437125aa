/* Finds the variables of a build of Ruby. Stripping leaves only the symbols of its public API. */
#pragma once

#include "modules/image.h"

enum ruby_export {
	RUBY_EXPORT_ID_TO_STRING,
	RUBY_EXPORT_AT_EXIT,
	RUBY_EXPORT_API_VERSION,
	RUBY_EXPORT_PATCH_LEVEL,
	RUBY_EXPORT_ENGINE,
	RUBY_EXPORT_VM, /* up to 3.2 */
	RUBY_EXPORT_COUNT,
};

/* What a file lacks is zeros. */
struct ruby_exports {
	GElf_Sym symbols[RUBY_EXPORT_COUNT];
};

/* Returns false, and quickly, for a file without Ruby. */
bool ruby_globals_find_exports(Elf *elf, struct ruby_exports *exports);

/* The address of ruby_current_vm_ptr, or 0. */
uint64_t ruby_globals_find_vm(const struct image *image, Elf *elf,
			      const struct ruby_exports *exports);

/* The address of the variable that holds the array of the symbols' names, or 0. */
uint64_t ruby_globals_find_names(const struct image *image, const struct ruby_exports *exports,
				 uint32_t last_operator_id);
