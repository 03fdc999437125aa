/* Tells the interpreter's own functions from the work that it does for a program. */
#pragma once

#include "runtimes/runtime.h"

enum machinery python_find_machinery(const struct runtime_build *build, const struct frame *frame);
