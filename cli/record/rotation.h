/* --switch-output and --switch-max-files: when a file ends, what it is called, and which stay. */
#pragma once

#include <argp.h>

#include "core/vector.h"
#include "formats/destination.h"

/* All zeros writes one file. */
struct rotation_options {
	uint64_t interval_ns;
	uint64_t size_bytes;
	bool on_signal;
	uint32_t max_files; /* 0 keeps all */
};

/* Its input is a struct rotation_options. */
extern const struct argp rotation_argp;

/* Reads a size as perf writes them: 500K, 10M. */
bool rotation_parse_size(const char *text, uint64_t *bytes);

static inline bool rotation_is_wanted(const struct rotation_options *options)
{
	return options->interval_ns || options->size_bytes || options->on_signal;
}

struct rotation {
	const struct rotation_options *options;
	struct destination *destination;
	uint64_t deadline_ns;
	uint64_t last_stamp_cs;	 /* in the name of the newest file */
	VECTOR(char *) paths;	 /* of the files that may have to go, the oldest first */
	uint64_t archived_bytes; /* in all the finished files */
};

/* From now on SIGUSR2 ends a file if several are wanted, and otherwise does nothing. */
MUST_CHECK struct error *rotation_init(struct rotation *rotation,
				       const struct rotation_options *options,
				       struct destination *destination);
void rotation_deinit(struct rotation *rotation);

bool rotation_is_due(struct rotation *rotation, uint64_t time_ns);

/* Closes the file, renames it to PATH.TIMESTAMP, and removes the oldest if there are too many. */
MUST_CHECK struct error *rotation_archive(struct rotation *rotation);

/* The path that the last file was given. */
static inline const char *rotation_newest(const struct rotation *rotation)
{
	return rotation->paths.items[rotation->paths.count - 1];
}
