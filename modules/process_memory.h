/* The one way in which dwprof reads the memory of a live process. It never stops the process. */
#pragma once

#include "core/base.h"

/* Reads through thread @tid, up to the first page that is not mapped. Returns the bytes read. */
size_t process_memory_read(uint32_t tid, uint64_t address, void *to, size_t size);
