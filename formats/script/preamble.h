/* The comments that `perf script --header` starts with, as far as a recording has their facts. */
#pragma once

#include "core/buffer.h"
#include "core/stage.h"

void script_preamble_begin(struct buffer *to, const struct header *header);
void script_preamble_add_trigger(struct buffer *to, const struct trigger *trigger);
void script_preamble_end(struct buffer *to);

/* A stage that passes everything on, and adds each recording's comments to @to. */
struct stage *script_preamble_stage_new(struct buffer *to);
