/* Holds a stack to the shadow. */
#pragma once

#include "bench/oracle/shadow.h"
#include "unwind/unwinder.h"

enum verdict {
	VERDICT_WHOLE, /* every frame is true, and it ends at the root */
	VERDICT_SHORT, /* every frame is true, and it says that some are missing */
	VERDICT_WRONG, /* a frame is false, or it claims a root that is none */
	VERDICT_COUNT,
};

enum verdict verdict_on(const struct unwound *unwound, const struct shadow *shadow,
			const struct frame **last_true);

/* Writes the two side by side. */
void verdict_log(const struct unwound *unwound, const struct shadow *shadow, FILE *log);
