/* One page that needs no network: the files of report/page/, and the profile as JSON. */
#pragma once

#include "report/view.h"

MUST_CHECK struct error *html_write(const struct view *view, struct output *output);
