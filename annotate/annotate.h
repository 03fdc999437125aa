/* One function's samples beside its source and its instructions, as a document. */
#pragma once

#include "annotate/document.h"
#include "annotate/locations.h"
#include "annotate/options.h"

/* Adds nothing if @function, which is no marker, has no samples of @event. */
MUST_CHECK struct error *annotate_function(const struct annotate_options *options,
					   const struct profile *profile,
					   const struct profile_event *event,
					   const struct function *function,
					   struct document *document);
