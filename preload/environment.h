/*
 * Has LD_PRELOAD name this library only for a program that is sure to load it. Otherwise glibc's
 * loader would complain, and bionic's would end the program.
 *
 * So the library takes itself out of the process's environment as it starts. Then whatever passes
 * exec.c by, such as a bare system call or a variable that is saved for later, does no harm. Such a
 * program is not recorded, and dwprof says so.
 *
 * The library is a file in memory, which a loader reaches through an inherited descriptor. A
 * program may have closed that, or left /proc behind. This runs after vfork() too, so
 * environment_prepare() writes only to the caller's stack.
 */
#pragma once

#include "preload/preload.h"

/* Whether the library is at its descriptor. It is put back there if that can be done. */
bool environment_has_library(void);

/* The bytes that environment_prepare() needs for @variables, which may be NULL. */
size_t environment_room(char *const *variables);

/* Gives a copy of @variables in @room, whose LD_PRELOAD begins with this library or lacks it. */
char **environment_prepare(char *const *variables, void *room, bool is_loadable);

/* These two go around a function that starts a shell with the process's own environment. */
void environment_show(void);
void environment_hide(void);
