/*
 * The kernel's call chain passes for return addresses, but after an interrupt's entry it has the
 * instruction that was interrupted. If that is a function's first, the byte before it is another's.
 * This puts in such a frame's place one that is named by its own address.
 */
#pragma once

#include "core/catalog.h"
#include "core/event.h"

/*
 * For a @sample whose kernel chain has just become frames, and got its names. Unless the caller
 * @can_name new frames, only those that have a name are put in.
 */
MUST_CHECK struct error *interrupted_frames_replace(struct sample *sample, struct catalog *catalog,
						    bool can_name);
