/*
 * The ways out of LuaJIT's own frames. A trace has no CFI. The VM has one rule for all its code,
 * which is wrong while a C frame is being made or left, in its subroutines, and as a trace exits.
 */
#pragma once

#include "runtimes/luajit/build.h"
#include "runtimes/luajit/capture.h"

struct exits {
	const struct build *build;
	uint64_t code_address;
	uint64_t known_dispatch; /* x86-64: the last value of r14 that proved to be the VM's */

	/* Of the sample. */
	struct runtime_memory *memory;
	const struct snapshot *snapshot;
	const struct capture *capture;
};

static inline bool exits_is_in_vm(const struct exits *exits, uint64_t address)
{
	return address - exits->code_address < exits->build->common.description.code_size;
}

/* As find_layout() in struct unwind_hook. */
enum hook_answer exits_propose(struct exits *exits, const struct hook_frame *frame,
			       unsigned attempt, struct frame_layout *layout);
