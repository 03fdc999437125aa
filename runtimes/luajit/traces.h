/*
 * The calls that a compiled trace has inlined. They are on no stack: a trace only keeps snapshots
 * of them, from which the interpreter can go on. Those are read from the live process.
 */
#pragma once

#include "core/map.h"
#include "runtimes/luajit/built_ins.h"
#include "runtimes/luajit/call.h"
#include "runtimes/memory.h"

/* All zeros but for the first four fields is an empty one. */
struct traces {
	struct catalog *catalog;
	const struct built_ins *built_ins;
	uint32_t table_offset; /* from the global state */
	uint32_t code_unit;    /* in bytes: a snapshot counts its offset in these */
	struct map vms;	       /* by the address of their global state */
};

/* What a sample knows of the trace that it is in. */
struct trace_sample {
	struct runtime_memory *memory;
	uint64_t time_ns;
	uint64_t global;
	uint64_t prototype; /* of the function at the trace's base */
	uint64_t address;
};

/* The innermost first. The last takes the place of the function at the trace's base. */
struct inlined_calls {
	uint64_t top_prototype;	 /* of the first call, or 0 */
	uint64_t base_prototype; /* of that last call, or 0 */
	bool has_tail_called;	 /* so it is not the function that the Lua stack has there */
	VECTOR(struct call) calls;
};

/* Gives NULL if they are not known. They last until the next call. */
MUST_CHECK struct error *traces_find_calls(struct traces *traces, const struct trace_sample *sample,
					   const struct inlined_calls **calls);
void traces_deinit(struct traces *traces);
