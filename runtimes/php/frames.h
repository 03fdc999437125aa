/* Makes the frames of captured calls. A frame's module is its source file. */
#pragma once

#include "runtimes/php/capture.h"
#include "runtimes/runtime.h"

/* Adds the frames of @run, the innermost first. @is_compiled says that the JIT's code runs it. */
MUST_CHECK struct error *php_frames_add(struct catalog *catalog, struct php_capture *capture,
					const struct php_run *run, bool is_compiled,
					frame_list *frames);
