/* The options of `dwprof record` that concern off-CPU time. */
#pragma once

#include <argp.h>

/* Its input is a struct record_request. */
extern const struct argp waits_argp;
