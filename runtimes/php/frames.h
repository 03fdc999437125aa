/* Makes the frames of captured calls. A frame's module is its source file. */
#pragma once

#include "runtimes/php/capture.h"
#include "runtimes/runtime.h"

/* What runs the innermost call of a run. */
enum php_runner {
	PHP_RUNNER_INTERPRETER,
	PHP_RUNNER_JIT,	       /* its code is the leaf */
	PHP_RUNNER_JIT_CALLEE, /* its code has called out */
};

/* Adds the frames of @run, the innermost first. */
MUST_CHECK struct error *php_frames_add(struct catalog *catalog, struct php_capture *capture,
					const struct php_run *run, enum php_runner runner,
					frame_list *frames);
