/* The code in the kernel's [sigpage], by which a signal handler with no restorer returns. */
#pragma once

#include "unwind/code.h"

/*
 * An arm64 kernel always puts the same code at the start of the page, so no copy is needed. A
 * 32-bit kernel puts its code further on, at a random offset, where this source has no bytes.
 */
struct code_source *arm_sigpage_source(void);

/* Whether a thread is in the system call of the last trampoline, which is Thumb code. */
bool arm_sigpage_is_at_end(const struct code *code, uint64_t address);
