/* The slow path of a walk: it decides which rule to believe, and if none, why the stack ends. */
#pragma once

#include "unwind/walk.h"

/* Adds the next frame, or ends the walk, or both. */
MUST_CHECK struct error *step_take(struct walk *walk);
