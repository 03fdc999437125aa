/* The report as text: a head, then for each event its overview, or its rows with their graphs. */
#pragma once

#include "report/view.h"

MUST_CHECK struct error *text_view_write(const struct view *view, struct output *output);
