/*
 * The exact steps from one frame of generated code to the next. At a call of a Java
 * method, an interpreted frame is linked to its caller's, and a compiled one has a fixed size.
 */
#pragma once

#include "runtimes/hotspot/stepper.h"

enum hotspot_step {
	STEP_TAKEN,
	STEP_FAILED,
	STEP_NOT_COPIED, /* the snapshot lacks the caller's @pc_place */
};

/* Makes the frame that the unwinder has come to. */
struct hotspot_frame hotspot_step_first(struct hotspot_stepper *stepper,
					const struct hook_frame *native);

/* Completes a @caller that has its stack pointer, and its other registers or their places. */
enum hotspot_step hotspot_step_arrive(struct hotspot_stepper *stepper,
				      const struct hotspot_frame *frame,
				      struct hotspot_frame *caller);

/* Takes the frame to be whole, with nothing more on it. */
enum hotspot_step hotspot_step_leave_whole(struct hotspot_stepper *stepper,
					   const struct hotspot_frame *frame,
					   struct hotspot_frame *caller);

/* Whether @caller is at a place from which it can have called @frame. */
bool hotspot_step_may_call(struct hotspot_stepper *stepper, const struct hotspot_frame *caller,
			   const struct hotspot_frame *frame);

/* Whether the frame is sure to be whole, with nothing more on it. */
bool hotspot_step_is_exact(struct hotspot_stepper *stepper, const struct hotspot_frame *frame);

/* Whether a few more steps succeed from @frame, which has been guessed. */
bool hotspot_step_is_confirmed(struct hotspot_stepper *stepper, struct hotspot_frame frame);

/* What an interpreted frame runs. */
struct hotspot_call {
	bool is_running;	       /* or else the interpreter is between two methods */
	struct hotspot_method *method; /* NULL if it is not known */
	int32_t bci;
};

struct hotspot_call hotspot_step_find_call(struct hotspot_stepper *stepper,
					   const struct hotspot_frame *frame);
