/*
 * The trim stage takes two things off the kernel chains of waits and their wakers.
 *
 * A chain that is taken at a tracepoint begins with the tracer's own frames, whose number depends
 * on the kernel and on who else is tracing. And where an interrupt ends a wait, the thread that it
 * happened to interrupt has nothing to do with that.
 *
 * As it knows the kernel's functions before any other stage, it also settles doubts about locks.
 */
#pragma once

#include "core/stage.h"

struct stage *trim_stage_new(const char *kallsyms_path);
