/* Reads a live target, for what changes too seldom to be worth capturing with each sample. */
#pragma once

#include <sys/uio.h>

#include "core/base.h"

static inline bool memory_read(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
	const struct iovec to = { bytes, size }, from = { (void *)(uintptr_t)address, size };

	return process_vm_readv((pid_t)tid, &to, 1, &from, 1, 0) == (ssize_t)size;
}
