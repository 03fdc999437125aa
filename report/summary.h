/* Totals of a stream of events: samples, losses, how the stacks ended, and how many have names. */
#pragma once

#include "core/buffer.h"
#include "core/stage.h"

struct summary_trigger {
	struct trigger trigger;
	uint64_t samples;
	uint64_t weight;    /* the sum of their periods */
	uint64_t unsampled; /* the part of @weight that was counted, and has no samples */
};

struct summary {
	struct header header;
	VECTOR(struct summary_trigger) triggers; /* by id */
	uint64_t samples;
	uint64_t named_samples; /* those whose innermost frame has a name */
	uint64_t losses[LOSS_KIND_COUNT];
	uint64_t stack_ends[STACK_END_COUNT];
	uint64_t stacks_by_method[FRAME_METHOD_COUNT]; /* those with a frame that was found so */
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t earlier_ns; /* the durations of the recordings before this one */
	bool complete;	     /* the recorder finished the file */
};

/* A stage that counts the events that pass through it. It also serves as a sink. */
struct stage *summary_stage_new(void);
const struct summary *summary_of(const struct stage *stage);

static inline uint64_t summary_duration_ns(const struct summary *summary)
{
	return summary->earlier_ns + summary->end_ns - summary->start_ns;
}

/* Adds a line for each way of finding frames that stood in for CFI. */
void summary_explain_methods(const struct summary *summary, struct buffer *text);

/*
 * Adds lines for a person to read: the share of whole stacks, why the others ended and what would
 * help (the size to copy, the modules at fault), the same for names, and each kind of loss.
 */
void summary_explain(const struct stage *stage, struct buffer *text);
