/* Finds the code of LuaJIT's VM in a file, without symbols, and quickly where there is none. */
#pragma once

#include "modules/image.h"

/* Gives a size of 0 if there is nothing like it. Any thread may call this. */
MUST_CHECK struct error *locate_vm(const struct image *image, Elf *elf, uint64_t *address,
				   uint32_t *size);
