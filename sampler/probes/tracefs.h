/* Reaches the kernel's descriptions of its tracepoints, whether or not tracefs is mounted. */
#pragma once

#include "core/error.h"

/* Gives a descriptor of the folder "events". Nobody else sees a mount that this has to make. */
MUST_CHECK struct error *tracefs_open_events(int *fd);

/* The same for its top folder, in which probes can be defined. Returns -1 and sets errno if not. */
int tracefs_open_writable(void);
