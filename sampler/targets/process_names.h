/* Finds running processes by name. */
#pragma once

#include "sampler/options.h"

/* Adds every process that is one of the programs. A name that none has is an error. */
MUST_CHECK struct error *process_names_find(const struct process_names *names, id_list *pids);
void process_names_deinit(struct process_names *names);
