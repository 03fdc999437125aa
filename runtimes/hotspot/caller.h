/*
 * Finds the caller of any frame of generated code.
 *
 * Where no exact step applies (step.h), the frame may be half made, or have more on it. The few
 * places that the return address can then be in are tried in turn, and one is believed if exact
 * steps go on from it.
 */
#pragma once

#include "runtimes/hotspot/step.h"

enum hotspot_step hotspot_find_caller(struct hotspot_stepper *stepper,
				      const struct hotspot_frame *frame,
				      struct hotspot_frame *caller);
