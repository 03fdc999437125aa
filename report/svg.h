/* The classic flame graph, as a picture with no script. In a comparison, colour shows the change.
 */
#pragma once

#include "report/view.h"

MUST_CHECK struct error *svg_write(const struct view *view, struct output *output);
