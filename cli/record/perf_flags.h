/* The flags of `perf record` that ask for what dwprof does anyway, or for what it cannot do. */
#pragma once

#include <argp.h>

extern const struct argp perf_flags_argp;
