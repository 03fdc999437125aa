/* Names the values of a pprof profile, so that collectors accept them and know CPU time. */
#pragma once

#include "core/buffer.h"
#include "report/profile.h"

/* Whether the weight of @event is the time that threads ran: Go calls that value "cpu". */
bool pprof_type_is_cpu_time(const struct profile_event *event);

/* Adds the name for the weight of an event that is not called "cpu". */
void pprof_type_add_name(struct buffer *to, const struct profile_event *event);
