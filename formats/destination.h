/*
 * Where a recording is written. A new file starts under a temporary name, and takes the place of
 * an earlier one only once there is something to record. No link is followed to a regular file.
 */
#pragma once

#include "core/stream.h"

struct destination {
	struct output output;
	char *temporary_path; /* while the file has not taken its place */
	bool stays_roots;     /* otherwise a file that is made under sudo is given to its user */
	int folder_fd;	      /* holds the lock on the name, or is -1 */
};

#define DESTINATION_INIT                         \
	{                                        \
		.output.fd = -1, .folder_fd = -1 \
	}

/*
 * "-" is standard output. A pipe or a device is written as it is. A file's name is refused while
 * another destination has it, in any process. @path must outlive it.
 */
MUST_CHECK struct error *destination_open(struct destination *destination, const char *path);

/* Whether the user who ran sudo needs it again to read the recording at @path. */
bool destination_needs_sudo(const char *path);

/* Gives the file its name, and keeps an earlier one as PATH.old. */
MUST_CHECK struct error *destination_commit(struct destination *destination);

/* Writes what is pending. Some file systems report a failed write only now. */
MUST_CHECK struct error *destination_close(struct destination *destination);

/* Opens a new file for the same name, once the last has been closed and moved away. */
MUST_CHECK struct error *destination_reopen(struct destination *destination);

/* Removes the file unless it was committed. */
void destination_deinit(struct destination *destination);

/* Whether the two are one regular file. "-" is standard input for one, and output for the other. */
bool destination_would_overwrite(const char *input_path, const char *output_path);
