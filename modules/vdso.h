/* The vdso has no file. All 64-bit processes have the same, so dwprof copies its own. */
#pragma once

#include "core/event.h"
#include "modules/image.h"

/* A 32-bit process has another vdso, and can only have it in the first 4 GiB. */
static inline bool vdso_is_ours(const struct mapping_event *mapping)
{
	return mapping->start > UINT32_MAX;
}

MUST_CHECK struct error *vdso_open(struct image **image);
