/*
 * The vdso has no file. All 64-bit processes have the same, so dwprof copies its own. All 32-bit
 * ones have another, which has to be copied from one of them.
 */
#pragma once

#include "core/event.h"
#include "modules/image.h"

/* A 32-bit process can only have its vdso in the first 4 GiB. */
static inline bool vdso_is_ours(const struct mapping_event *mapping)
{
	return mapping->start > UINT32_MAX;
}

MUST_CHECK struct error *vdso_open(struct image **image);

/* Copies the vdso that a live 32-bit process has mapped, as @event tells. */
MUST_CHECK struct error *vdso_open_32_bit(const struct event *event, struct image **image);
