/* Counts the samples whose innermost frame has no name, by module, and says what would give one. */
#pragma once

#include "core/buffer.h"
#include "core/catalog.h"

struct unnamed_module {
	uint64_t samples;
	enum frame_kind kind;
	const char *map_flag; /* the flag that makes this code's JIT write a perf map, or NULL */
};

/* A frame's name can arrive after its samples, which then no longer count. */
struct unnamed_frame {
	uint64_t samples;
	uint32_t module; /* an index */
};

/* All zeros is an empty one. */
struct unnamed {
	struct catalog paths;		       /* its own, so that it can outlive the pipeline's */
	VECTOR(struct unnamed_module) modules; /* by the id of a module in @paths */
	VECTOR(struct unnamed_frame) frames;   /* by a frame's id */
};

static inline bool unnamed_has_name(const struct frame *frame)
{
	return frame->symbol && frame->symbol->name && frame->symbol->name[0];
}

/* Counts a sample whose innermost frame has no name. Returns false without memory. */
MUST_CHECK bool unnamed_count(struct unnamed *unnamed, const struct stack *stack);

/* For the frame of an EVENT_NAME. Returns how many of the counted samples now have a name. */
uint64_t unnamed_take_name(struct unnamed *unnamed, const struct frame *frame);

/* Adds a line on the module with the most samples, if there is one. */
void unnamed_explain(const struct unnamed *unnamed, struct buffer *text);

/* A long recording meets ever more modules, and keeps a count only for those with a fair share. */
static inline bool unnamed_is_worth_keeping(uint64_t count, uint64_t all)
{
	return count > all / 1000;
}

/* Their samples still count, in the modules that are worth keeping. */
void unnamed_forget_frames(struct unnamed *unnamed);
void unnamed_deinit(struct unnamed *unnamed);
