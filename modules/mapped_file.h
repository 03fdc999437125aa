/* Finds the file behind a live process's mapping, though it be deleted or in a container. */
#pragma once

#include <sys/stat.h>

#include "core/event.h"

/* For an EVENT_MAPPING: a located file (see file.h) that is the one mapped, or -1 and errno. */
int mapped_file_locate(const struct event *event, struct stat *status);

/* Whether the file of @status has changed since the mapping was made, which has gone since. */
bool mapped_file_is_newer(const struct event *event, const struct stat *status);
