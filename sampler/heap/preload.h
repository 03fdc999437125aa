/*
 * Gives a command the library in preload/, which dwprof carries within itself.
 *
 * It goes into a file in memory, so nothing is left behind. The command inherits a descriptor of
 * that, and LD_PRELOAD names the descriptor. So the path holds for as long as there is a program to
 * use it, whatever becomes of the recorder.
 */
#pragma once

#include "core/error.h"
#include "sampler/heap/options.h"

struct preload {
	int fd;		  /* dwprof's own, or -1 */
	int inherited_fd; /* open only while the command is being forked */
	char path[32];
	char *old_variable; /* LD_PRELOAD as it was meanwhile, or NULL */
};

#define PRELOAD_INIT ((struct preload){ .fd = -1, .inherited_fd = -1 })

/*
 * A child that is forked between these two calls gets the library, unless the command in @options
 * needs probes instead. The first sets the path in @options, which then points into @preload.
 */
MUST_CHECK struct error *preload_offer(struct preload *preload, struct heap_options *options);
void preload_withdraw(struct preload *preload);

void preload_deinit(struct preload *preload);
