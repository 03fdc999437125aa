/* A function's name without the parts that differ from one build to the next. */
#pragma once

#include "core/buffer.h"

/* Adds @name less Rust's hashes and the suffixes of clones, such as ".llvm.123" and ".isra.0". */
void stable_name_add(struct buffer *to, const char *name);
