/* What the kernel lets this user observe, and what would let them observe more. */
#pragma once

#include "core/error.h"

/* Each is the highest kernel.perf_event_paranoid that grants it to every user. */
enum access {
	ACCESS_CPUS = 0,   /* whole CPUs, whoever runs there */
	ACCESS_KERNEL = 1, /* the kernel's work for one's own programs */
	ACCESS_OWN = 2,	   /* the user code of one's own programs */
};

/* Opens an event that counts nothing, and is never enabled. Returns 0 or an errno. */
int access_try(enum access access);

/* Says why perf_event_open(2) failed with @code for @what, which needs @access. */
MUST_CHECK struct error *access_refusal(int code, enum access access, const char *what);

/* Fails if the kernel lets this user profile nothing at all. */
MUST_CHECK struct error *access_check(void);

/* kernel.perf_event_paranoid, or INT32_MIN if it cannot be read. */
int access_paranoia(void);

/* How many descriptors perf events may take. Most are left for the targets' files. */
size_t access_event_fd_limit(void);

/* Whether one of linux/capability.h is in effect. */
bool access_has_capability(unsigned capability);

/* Whether the process is root, or as good as root for perf events. */
bool access_is_privileged(void);
