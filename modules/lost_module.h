/*
 * Finds the addresses of a module whose file is gone, by its debug file.
 *
 * Frames hold offsets in the module's file. A debug file keeps the addresses and the sizes in
 * memory of the module's segments, but objcopy replaces their offsets with its own.
 */
#pragma once

#include "modules/image.h"

/* Gives the address of what was at @file_offset in the module, if that was code. */
bool lost_module_address_of(const struct image *debug_file, uint64_t file_offset,
			    uint64_t *address);
