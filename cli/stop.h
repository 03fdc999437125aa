/* Turns the signals that end a recording into a descriptor that can be polled. */
#pragma once

#include <stdatomic.h>

#include "core/stream.h"

/* After such a signal, how long a reader may take nothing before the output is given up. */
#define STOP_PATIENCE_MS 5000

/* Becomes true at SIGINT, SIGTERM or SIGHUP. */
extern atomic_bool stop_is_signalled;

/* Becomes true at the second SIGINT or SIGTERM. */
extern atomic_bool stop_is_urgent;

/*
 * @fd becomes readable at SIGINT, SIGTERM or SIGHUP, and when @child ends unless that is 0. It is
 * never closed. After such a signal, messages that nobody reads are dropped.
 */
MUST_CHECK struct error *stop_on_signals(pid_t child, int *fd);

/* Keeps a reader of @output that has stalled from holding up the end that a signal asks for. */
void stop_watch_output(struct output *output);

/* Whether that descriptor is readable within @timeout_ms; -1 waits until it is. */
bool stop_is_asked(int timeout_ms);
