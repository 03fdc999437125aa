/* The flags of `dwprof record` that say when to sample, and when to stop. */
#pragma once

#include <argp.h>

/* Its input is a struct record_request. */
extern const struct argp timing_argp;
