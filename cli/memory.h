/*
 * Sees every allocation of the process, so that none can fail unnoticed.
 *
 * dwprof's own code gets NULL and returns an error. Other libraries cannot be given NULL:
 * libtraceevent and libdw crash on it, and libelf and regexec() report it as a lack of data. So
 * when one of their allocations fails, the process says "out of memory" and exits there and then.
 */
#pragma once

#include "core/error.h"

/* Fails if one of dwprof's own allocations has failed since the last call. */
MUST_CHECK struct error *memory_check(void);

/*
 * Has malloc() use large blocks again, such as those of batches and of tables that have grown. Left
 * to itself it gives most back to the kernel, and the next one costs a fault for each page.
 */
void memory_keep_freed(void);
