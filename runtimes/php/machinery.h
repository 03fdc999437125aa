/* Tells the engine's own native frames, which reports hide, from the work that it does. */
#pragma once

#include "runtimes/runtime.h"

enum machinery php_find_machinery(const struct runtime_build *build, const struct frame *frame);
