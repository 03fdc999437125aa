/* Reads what the BPF program has captured, and gives each call to the C frame that runs it. */
#pragma once

#include "runtimes/luajit/built_ins.h"
#include "runtimes/luajit/call.h"
#include "runtimes/luajit/walker.h"

struct c_frame {
	uint64_t address;
	bool is_bare;
	uint32_t first_call, call_count;
};

/* All zeros is an empty one. It keeps its memory from sample to sample. */
struct capture {
	struct luajit_capture header;
	VECTOR(struct c_frame) c_frames; /* by address */
	VECTOR(struct call) calls;
	VECTOR(uint32_t) ends; /* of each run of calls that C has made, in the thread being read */
};

MUST_CHECK struct error *capture_read(struct capture *capture, struct cursor bytes,
				      const struct built_ins *built_ins, struct catalog *catalog);
void capture_deinit(struct capture *capture);

/* The first C frame at or above @address, or NULL. */
const struct c_frame *capture_c_frame_from(const struct capture *capture, uint64_t address);
