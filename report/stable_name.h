/* A function's name without the parts that differ from one build, or one run, to the next. */
#pragma once

#include "core/buffer.h"

/*
 * Adds @name less Rust's hashes, the suffixes of clones such as ".isra.0", the addresses of the
 * JVM's generated classes, and the marks that say which of a runtime's compilers made the code.
 */
void stable_name_add(struct buffer *to, const char *name);
