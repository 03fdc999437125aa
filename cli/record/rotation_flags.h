/* The flags of `dwprof record` that split a recording into several files. */
#pragma once

#include <argp.h>

#include "pipeline/live/rotation.h"

/* Its input is a struct rotation_options. */
extern const struct argp rotation_argp;

/* Reads a size as perf writes them: 500K, 10M. */
bool rotation_parse_size(const char *text, uint64_t *bytes);
