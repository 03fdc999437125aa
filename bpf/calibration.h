/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the program for calibration (calibration.bpf.c) leaves for its loader. */
#pragma once

#include <linux/types.h>

#define CALIBRATION_MAX_BYTES 256

struct calibration_result {
	__u64 task;  /* the address of the task_struct of the thread that ran it */
	__u64 frame; /* an address on that thread's kernel stack */
	__u64 id;    /* that thread's, in the machine's own PID namespace */
	__u8 bytes[CALIBRATION_MAX_BYTES];
};
