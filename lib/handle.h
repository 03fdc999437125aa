/* What is behind a public handle. */
#pragma once

#include <pthread.h>

#include "core/buffer.h"
#include "lib/result.h"
#include "pipeline/library/resolver.h"

struct dwprof {
	struct dwprof_opts opts; /* with the defaults filled in; it owns @symfs */
	struct language_choice languages;
	struct resolver *resolver;
	struct stage sink; /* puts the resolver's samples into @result */
	struct result result;
	char comm[17];
	uint32_t pid_namespace;
	struct buffer aligned; /* a copy of a snapshot that was not */
	struct error *error;   /* the last */

	/* Any thread may add a note, but the callback runs only on the caller's. */
	struct notes notes;
	pthread_mutex_t notes_lock;
	struct buffer pending_notes; /* each ends with a NUL */
};

/* Ends a public call: hands over the notes, keeps @error, and gives the result for it. */
int handle_finish(struct dwprof *dw, struct error *error);

/* The result of a call that was given no handle. */
int handle_missing(void);

/* Copies a struct that begins with its size, as a program of any release has it. It may be NULL. */
MUST_CHECK struct error *handle_read_struct(void *to, size_t size, const void *from,
					    const char *name);
