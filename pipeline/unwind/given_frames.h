/* Makes frames of a chain that is taken as it is: a CHAIN_UNWOUND or a CHAIN_TO_NAME. */
#pragma once

#include "modules/space.h"

/* Fills @frames, which has room for the sample's user chain. */
MUST_CHECK struct error *given_frames_make(struct catalog *catalog, const struct sample *sample,
					   const struct module *kernel, struct frame **frames);
