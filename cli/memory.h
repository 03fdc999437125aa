/*
 * Notices every failed allocation in the process, in libraries too.
 *
 * libelf, libdw and regexec() report a lack of memory as a lack of data, and libdw can crash from
 * it. Without this, a profile would lose frames or names and still pass for a whole one.
 */
#pragma once

#include "core/error.h"

/* Fails if an allocation has failed since the last call. */
MUST_CHECK struct error *memory_check(void);
