/* Tells the interpreter's own native frames by their names. */
#pragma once

#include "runtimes/runtime.h"

enum machinery ruby_find_machinery(const struct runtime_build *build, const struct frame *frame);
