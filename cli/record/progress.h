/* What `record` tells its user: a status line, each finished file, and a summary at the end. */
#pragma once

#include "pipeline/live/rotation.h"

/* All zeros needs no deinit, and allows one. */
struct progress {
	struct rotation *rotation;
	struct stage *summary; /* counts the samples */
	struct stage stage;    /* redraws the status line at each tick */
	struct notes finished;
	struct buffer line; /* as it stands on the screen */
};

/* Puts its stages in front of the sink of @rotation. */
MUST_CHECK struct error *progress_init(struct progress *progress, struct rotation *rotation);
void progress_deinit(struct progress *progress);

/* Call it once the last file is finished. @path is the recording's, as the user gave it. */
void progress_summarise(const struct progress *progress, const char *path);
