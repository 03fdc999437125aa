/* Takes the machinery of runtimes out of a profile's stacks. core/stack.h says which that is. */
#pragma once

#include "report/profile.h"

/* Every stack stays, with its cost. Afterwards the profile's stage must take no more samples. */
MUST_CHECK struct error *machinery_hide(struct profile *profile);
