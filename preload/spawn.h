/*
 * Follows the file actions of posix_spawn(), which may take the library's descriptor from the
 * child. Their list is opaque, so this stands in for the functions that add to it.
 */
#pragma once

#include <spawn.h>

#include "preload/preload.h"

/* Whether a child that is started with these, which may be NULL, is sure to have the descriptor. */
bool spawn_keeps_library(const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attributes);
