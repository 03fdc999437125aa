/* The description of a recording, for a person or for a program. */
#pragma once

#include "report/summary.h"

/* @summary_stage has seen the whole recording. */
void info_text(const struct stage *summary_stage, struct buffer *text);

/* The names of the fields are a promise: docs/reports.md lists them. */
void info_json(const struct summary *summary, struct buffer *json);
