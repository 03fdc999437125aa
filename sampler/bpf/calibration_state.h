/* What the parts of calibration.h share. They run in the second thread. */
#pragma once

#include "sampler/bpf/kernel_layout.h"
#include "sampler/bpf/own_structs.h"

#define WORD sizeof(uint64_t)

struct own_thread {
	uint32_t tid;
	uint32_t machine_tid; /* in the machine's own PID namespace */
	struct struct_copy task;
};

struct calibration {
	struct kernel_layout *layout;
	struct own_structs own;
	struct own_thread caller, leader, self;
	struct struct_copy unmarked; /* the task of self, before it had its marks */
	struct struct_copy other;    /* whichever other struct is being searched */
	struct error *error;
};

/* Adds a field that the programs cannot do without, or fails if @offset is STRUCT_NO_OFFSET. */
MUST_CHECK struct error *calibration_require(struct calibration *calibration, const char *path,
					     size_t offset);

/* Marks this thread, copies the three tasks, and finds their fields. */
MUST_CHECK struct error *calibration_find_task(struct calibration *calibration);

/* These need those copies. */
MUST_CHECK struct error *calibration_find_ids(struct calibration *calibration);
MUST_CHECK struct error *calibration_find_memory(struct calibration *calibration);
