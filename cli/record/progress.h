/* What `record` tells its user: a status line while it runs, and a summary at the end. */
#pragma once

#include "core/stage.h"
#include "core/stream.h"

/* A stage that redraws the status line on each tick, and erases it at the end. */
struct stage *progress_stage_new(const struct stage *summary, const struct output *output);

/* Makes way for another line. */
void progress_erase(struct stage *stage);

/* @stage is the summary stage. @path is the recording's, as the user gave it. */
void progress_summarise(const struct stage *stage, const struct output *output, const char *path);
