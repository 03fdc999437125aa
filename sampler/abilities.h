/* Tries each thing that a recording may need of this machine, and says what prevents it. */
#pragma once

#include "core/buffer.h"

struct obstacle {
	struct buffer cause; /* empty if there is none */
	struct buffer fix;   /* a command, or advice where no command helps */
};

void obstacle_deinit(struct obstacle *obstacle);

struct ability {
	const char *name;
	/* Fills in @obstacle, which starts as zeros. It changes nothing on the machine. */
	void (*check)(struct obstacle *obstacle);
};

/* The last has no name. Without the first, nothing at all can be recorded. */
extern const struct ability abilities[];
