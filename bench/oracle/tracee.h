/*
 * Runs a program under ptrace, one instruction at a time, in all its threads. It must not exec,
 * switch between fibres, or get a signal that it has no handler for. Its children are not followed.
 */
#pragma once

#include "bench/oracle/shadow.h"
#include "core/error.h"

#define TRACEE_MAX_THREADS 64

struct tracee_thread {
	pid_t tid;
	uint64_t stack_top;
	enum transfer transfer; /* of the instruction that it is about to run */
	bool is_signalled;	/* instead, it is about to enter a handler */
	struct host_exclusive exclusive;
	struct shadow shadow;
};

struct tracee {
	pid_t pid; /* 0 once it has ended */
	int status;
	struct tracee_thread threads[TRACEE_MAX_THREADS];
	struct tracee_thread *stopped; /* the one that has just moved... */
	struct snapshot snapshot;      /* ...and where it is now */
	VECTOR(uint8_t) stacks[SNAPSHOT_MAX_RANGES];
};

/* Where stepping begins. All zeros is the program's entry. */
struct tracee_options {
	bool in_loader;	   /* at the dynamic linker's entry */
	unsigned after_ms; /* wherever the main thread is by then; no other is followed */
	bool at_stop;	   /* at the main thread's second SIGSTOP; the first stops all others */
};

MUST_CHECK struct error *tracee_start(struct tracee *tracee, char *const *command,
				      const struct tracee_options *options);

/* Lets the stopped thread go, and waits until some thread has moved or the program has ended. */
MUST_CHECK struct error *tracee_step(struct tracee *tracee);

/* Returns how many bytes it could read. */
size_t tracee_read(const struct tracee *tracee, uint64_t address, void *to, size_t size);

/* Kills the program if it is still there. */
void tracee_deinit(struct tracee *tracee);
