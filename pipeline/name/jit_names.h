/*
 * Names the frames of generated code, from perf maps and jitdump files, and failing those with
 * object_names.h.
 *
 * One address can hold many functions: in turn, in a parent and its child, or in processes that
 * have had one id. So each process gets its own variant of a frame, and another whenever the code
 * is replaced. The files may lag behind the code, so the variants are looked up again now and then.
 */
#pragma once

#include "pipeline/name/object_names.h"
#include "pipeline/track/tracker.h"

/* The owner sets the first three and the namer of @objects, and leaves the rest zeros. */
struct jit_names {
	const struct tracker *tracker;
	/* Is told of each frame that gets another name later. */
	struct error *(*announce)(struct stage *owner, struct frame *frame);
	struct stage *owner;
	struct object_names objects;

	struct map by_pid;
	struct map seen_pids;
	uint32_t last_variant;
	VECTOR(struct frame *) frames;
	VECTOR(uint32_t) ended_pids;
};

/* For a sample that has a struct jit. Its stack's new array lasts until the next call. */
MUST_CHECK struct error *jit_names_replace(struct jit_names *names, struct event *event);

/* Looks again for the processes that are due at @time_ns; or for all, in all of their files. */
MUST_CHECK struct error *jit_names_review(struct jit_names *names, uint64_t time_ns);
MUST_CHECK struct error *jit_names_flush(struct jit_names *names);

/* As forget_frames() in struct stage. */
void jit_names_forget_frames(struct jit_names *names);
void jit_names_deinit(struct jit_names *names);
