/* The habits of HotSpot's generated code that the unwinder must know, even without its tables. */
#pragma once

#include "unwind/extension.h"

/* The members accepts_caller and pops_return of a struct unwind_extension. */
bool hotspot_returns_to_interpreter(const struct space *space, struct frame_state *caller);
bool hotspot_pops_return(const struct paths *paths, int64_t distance, struct value *address);
