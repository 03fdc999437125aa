/* Each distinct stack with its count, the leaf first and the costliest last, as stackcount lists.
 */
#pragma once

#include "report/view.h"

MUST_CHECK struct error *stack_list_write(const struct view *view, struct output *output);
