/* Reads a small text file whole, such as one in /proc, /sys or tracefs. */
#pragma once

#include <fcntl.h>

#include "core/base.h"

/*
 * Gives the text up to the first NUL, which the caller frees; or NULL if the file is empty or
 * cannot be read. The path is made from @format, and counts from @folder_fd as in openat(2).
 */
PRINTF_LIKE(2, 3) char *text_file_read_at(int folder_fd, const char *format, ...);

#define text_file_read(...) text_file_read_at(AT_FDCWD, __VA_ARGS__)
