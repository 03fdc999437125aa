/* Why a thread is off CPU, and the lock that it waits for. */
#pragma once

#include "core/buffer.h"
#include "core/stack.h"

/* Recordings store these numbers. */
enum wait_state {
	WAIT_NONE, /* the sample is no wait, or its file does not say */
	WAIT_SLEEP,
	WAIT_DISK, /* an uninterruptible sleep, which ps(1) shows as D */
	WAIT_PREEMPTED,
	WAIT_STATE_COUNT,
};

/* The word for it in every output: "sleep", "disk" or "preempted"; and "unknown" for none. */
const char *wait_state_name(enum wait_state state);

/* The state whose name is the first @length bytes of @text, or WAIT_NONE. */
enum wait_state wait_state_named(const char *text, size_t length);

/* The futex that a thread sleeps on. All zeros is none. */
struct wait_lock {
	uint64_t address;
	/*
	 * Interned: the variable that holds it, whose start is an address in the module's own
	 * layout. It has no name, and starts at 0, if only the module is known. NULL for other
	 * memory.
	 */
	struct symbol *symbol;
	uint64_t offset; /* from the symbol's start */
};

/* What a live source has left open about a lock. The trim stage settles it. */
enum lock_doubt {
	LOCK_DOUBT_NONE,
	LOCK_DOUBT_VECTOR, /* the address is that of a vector of futexes */
	LOCK_DOUBT_CALL, /* the address, if any, is the first argument of an unknown system call */
};

/*
 * For a lock with a symbol: adds "table+0x40", or without a name "libx.so+0x4040". It is escaped.
 */
void wait_lock_add_place(struct buffer *to, const struct wait_lock *lock);

/* Adds the address, and any place, as in "0x7f12a4040 <table+0x40>". */
void wait_lock_add_address(struct buffer *to, const struct wait_lock *lock);

/* What reports call the lock: its place if that has a name, and otherwise its address. */
void wait_lock_add_name(struct buffer *to, const struct wait_lock *lock);
