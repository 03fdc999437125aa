/* Tells which of V8's native frames reports may hide. */
#pragma once

#include "runtimes/runtime.h"

enum machinery v8_find_machinery(const struct runtime_build *build, const struct frame *frame);
