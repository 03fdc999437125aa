/* The parts of the blobs that hold many pieces of code: the interpreter, and the stub routines. */
#pragma once

#include "runtimes/hotspot/code_cache.h"

#define HOTSPOT_CALL_STUB_NAME "call_stub"

/* The interpreter has a codelet for each bytecode, and some more. */
enum hotspot_codelet_kind {
	CODELET_OTHER,
	CODELET_ENTRY, /* it makes a method's frame */
	CODELET_CALL,  /* it calls a Java method, or is returned to from one */
	CODELET_DEOPT, /* a frame that deoptimisation has made goes on there */
};

struct hotspot_codelet {
	uint64_t start;
	enum hotspot_codelet_kind kind;
};

struct hotspot_routine {
	uint64_t start, end;
	uint64_t name_address;
	struct frame *frame; /* made on first use */
};

/* The owner sets the first, and leaves the rest zeros. */
struct hotspot_stubs {
	struct hotspot_vm *vm;
	VECTOR(struct hotspot_codelet) codelets; /* both by address */
	VECTOR(struct hotspot_routine) routines;
	bool has_read_codelets;
	uint64_t newest_routine;
	uint64_t next_reading_ns; /* of the routines, at the earliest */
};

void hotspot_stubs_deinit(struct hotspot_stubs *stubs);

enum hotspot_codelet_kind hotspot_stubs_find_codelet(struct hotspot_stubs *stubs, uint64_t address);

/* These return NULL without memory. The first names the routine at @address, or else its @blob. */
struct frame *hotspot_stubs_frame(struct hotspot_stubs *stubs, const struct hotspot_blob *blob,
				  uint64_t address);
struct frame *hotspot_stubs_named_frame(struct hotspot_stubs *stubs, const char *name,
					uint64_t address);
