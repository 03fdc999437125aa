/*
 * Puts back the events that the kernel takes away during a recording: from a CPU that goes offline,
 * and from a thread that executes a set-ID program.
 */
#pragma once

#include "sampler/attachment.h"

/* It reads the drained @batch, and adds to it what the lost events would have told. */
MUST_CHECK struct error *reattach_lost_events(struct attachment *attachment,
					      struct backend *backend, struct batch *batch);
