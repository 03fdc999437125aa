/*
 * Leaves the frames of YJIT's code, which has no CFI and is patched as it runs.
 *
 * Its methods jump to each other, so one native frame runs them all. That has the three registers
 * that its entry has saved, and below them whatever is pushed around a call of a C function.
 */
#pragma once

#include "runtimes/ruby/capture.h"
#include "runtimes/runtime.h"

/* Whether @frame is in generated code that has the thread's context and control frame at hand. */
bool ruby_yjit_owns(const struct ruby_capture *capture, enum arch arch,
		    const struct hook_frame *frame);

/* As in struct unwind_hook. Only the code that @instance claims calls such a frame. */
enum hook_answer ruby_yjit_leave(const struct runtime_instance *instance,
				 const struct snapshot *snapshot, const struct hook_frame *frame,
				 unsigned attempt, struct frame_layout *layout);
