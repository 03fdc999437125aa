/*
 * Opens the small ELF file that Fedora and Android keep, compressed, in .gnu_debugdata.
 *
 * It holds the symbols that .dynsym lacks, and on Android often a .debug_frame.
 */
#pragma once

#include "modules/image.h"

#define DEBUGDATA_MAX_SIZE (256 * MIB) /* inflated */

/* Gives the embedded image, which @image owns; or NULL. It is inflated once. */
MUST_CHECK struct error *debugdata_open(struct image *image, struct image **embedded);
