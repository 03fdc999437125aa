/* A process's mappings as /proc lists them. All zeros is an empty list. */
#pragma once

#include "core/event.h"
#include "core/vector.h"

struct proc_maps_line {
	struct mapping_event mapping;
	bool is_code;
};

struct proc_maps {
	uint32_t tid;			     /* the thread that they were read through */
	VECTOR(struct proc_maps_line) lines; /* by address; none if the thread has exited */
	char *text;			     /* holds their paths */
};

MUST_CHECK struct error *proc_maps_read(struct proc_maps *maps, uint32_t tid);
void proc_maps_deinit(struct proc_maps *maps);
