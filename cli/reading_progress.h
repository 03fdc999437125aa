/* Shows on a terminal how far the reading of a file has come, once that has lasted a second. */
#pragma once

#include "pipeline/replay/replay.h"

/* As replay_run(), for a sink that prints nothing meanwhile. */
MUST_CHECK struct error *reading_progress_run(const struct replay_options *options,
					      struct catalog *catalog, struct stage *sink);
