/* Turns a mangled name of C++, Rust, D or OCaml into the one that its author wrote. */
#pragma once

#include "core/buffer.h"

/*
 * Adds the name without its parameters or Rust's hash, as perf shows it; "@plt" stays. Returns
 * false if it is not mangled.
 */
bool demangle(struct buffer *to, const char *name);

/* The same, but a function of C++ or D has its parameters, which tell overloads apart. */
bool demangle_with_parameters(struct buffer *to, const char *name);
