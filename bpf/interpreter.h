/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs are told of the interpreter in a process. */
#pragma once

#include "luajit.h"

#define DWPROF_MAX_INTERPRETED_PROCESSES 4096
#define DWPROF_INTERPRETERS_SECTION ".data.interp"

enum dwprof_interpreter_kind {
	DWPROF_LUAJIT = 1,
};

struct dwprof_interpreter {
	__u64 code_address; /* of its main loop */
	__u32 code_size;
	__u32 kind; /* enum dwprof_interpreter_kind */
	union {
		struct luajit_offsets luajit;
	};
};
