/* The runtimes' walkers, compiled for user space: see bpf/walker_tools.h. */
#pragma once

#include "bpf/walker.h"

walker_runner walkers_run;
