/* Lists of CPUs. */
#pragma once

#include "sampler/options.h"

/* Adds the CPUs of a list such as "0-3,8" that @cpus lacks. */
MUST_CHECK struct error *cpus_parse(const char *text, id_list *cpus);

/* Fails unless every CPU of @wanted is in @online. */
MUST_CHECK struct error *cpus_check(const id_list *wanted, const id_list *online);

/* One more than the highest number in @cpus. */
uint32_t cpus_limit(const id_list *cpus);
