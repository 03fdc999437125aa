/*
 * Looks in /proc for a mapping that is not executable, of which the kernel's records say nothing.
 */
#pragma once

#include "runtimes/runtime.h"

/* As find_mapping() of struct runtime_sample. */
MUST_CHECK struct error *data_mapping_find(const struct event *event, uint64_t address,
					   struct data_mapping *found);
