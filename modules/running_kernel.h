/* Which build the running kernel is, and where it was loaded. */
#pragma once

#include "core/event.h"

/* Its size is 0 if the kernel does not say. */
struct build_id running_kernel_build(void);

/*
 * A mapping of all addresses from the kernel's start, with which other tools can name its frames
 * after a reboot. As in perf, @file_offset is the address of _text, or 0 if that is hidden.
 */
struct mapping_event running_kernel_mapping(void);
