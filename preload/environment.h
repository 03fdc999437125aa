/*
 * Prepares for an exec, so that the next program loads this library if it can, and otherwise is
 * not told to: bionic's loader would end it, and glibc's would complain.
 *
 * The library is a file in memory, which a loader reaches through an inherited descriptor. A
 * program may have closed that, cleared its environment, or left /proc behind. This runs after
 * vfork() too, so it writes only to the caller's stack.
 */
#pragma once

#include "preload/preload.h"

/* The bytes that environment_prepare() needs for @variables, which may be NULL. */
size_t environment_room(char *const *variables);

/* Gives a copy of @variables in @room, whose LD_PRELOAD begins with this library or lacks it. */
char **environment_prepare(char *const *variables, void *room);

/* For a function that takes no environment: takes the library out of the process's, if need be. */
void environment_check(void);
