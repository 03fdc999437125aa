/*
 * Finds the native frames of the calls for which the walker has no address on the stack.
 *
 * Up to 3.10 that is all of them. Each has a native frame of the interpreter's loop, and either
 * that or its caller has the address of the call's frame object on the stack. In later versions it
 * is only the last calls before a cut.
 */
#pragma once

#include "modules/ranges.h"
#include "runtimes/python/build.h"
#include "runtimes/python/capture.h"

struct python_loop_frame {
	uint64_t stack_start;
	uint64_t caller_end;
};

/* The owner sets the first three, in the process's addresses. */
struct python_placing {
	struct code_range loop, cold_loop;
	const struct snapshot *snapshot;
	VECTOR(struct python_loop_frame) frames;
};

bool python_placing_is_loop(const struct python_placing *placing, const struct frame *frame,
			    uint64_t address);

/* Adds runs to @capture. A call whose place is not found is left out. */
MUST_CHECK struct error *python_placing_find_runs(struct python_placing *placing,
						  const struct unwound *native,
						  struct python_capture *capture);

/* Adds one run, for the calls before a cut. */
MUST_CHECK struct error *python_placing_find_cut_run(struct python_placing *placing,
						     const struct unwound *native,
						     struct python_capture *capture);
