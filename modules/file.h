/*
 * Opens files that a target controls, for a reader that may be root.
 *
 * A file is first located, which has no side effect, and opened only if it is a regular one: so a
 * FIFO cannot block dwprof, and no device sees an open. A descriptor is -1, with errno, on failure.
 */
#pragma once

#include <sys/stat.h>

#include "core/base.h"

/* An O_PATH descriptor of a regular file, with its @status. */
int file_locate(const char *path, struct stat *status);

/* The same for @path as process @pid sees it. No link leads out of that process's root. */
int file_locate_in_root(uint32_t pid, const char *path, struct stat *status);

/* An O_PATH descriptor of a folder, found in the same way. */
int file_locate_folder_in_root(uint32_t pid, const char *path);

/* Opens a located file for reading. */
int file_reopen(int located);

/* Locates and opens. */
int file_open(const char *path);

/* An O_PATH descriptor of the root of process @pid, which outlives it; -1 if that is our root. */
int file_locate_other_root(uint32_t pid);

/* Opens @path as a process with that @root would. */
int file_open_under(int root, const char *path);

/* Returns how many bytes it has read: fewer than @size at the end of the file or after an error. */
size_t file_read_at(int fd, uint64_t offset, void *to, size_t size);
