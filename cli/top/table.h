/* What `top` prints where there is no browser. */
#pragma once

#include "cli/top/request.h"

/* Prints a table for each event on standard output. */
MUST_CHECK struct error *top_table_print(const struct top_request *request,
					 const struct recent_view *view);
