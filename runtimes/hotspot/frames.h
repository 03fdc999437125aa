/* The frames that a stack shows for one frame of generated code. */
#pragma once

#include "runtimes/hotspot/step.h"

/* Adds them from the innermost out. @caller may be NULL. Returns false without memory. */
MUST_CHECK bool hotspot_frames_add(struct hotspot_stepper *stepper,
				   const struct hotspot_frame *frame,
				   const struct hotspot_frame *caller, bool is_being_deoptimised,
				   frame_list *frames);
