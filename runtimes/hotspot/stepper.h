/* A frame of generated code, and all that is needed to step from it to its caller. */
#pragma once

#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/stubs.h"

enum hotspot_frame_kind {
	HOTSPOT_NATIVE,	 /* outside the code cache */
	HOTSPOT_UNKNOWN, /* in code that has been freed, or cannot be read */
	HOTSPOT_INTERPRETED,
	HOTSPOT_COMPILED,
	HOTSPOT_CALL_STUB, /* through which native code calls Java */
	HOTSPOT_BARRIER,   /* it thaws a virtual thread's frames, which are frozen in the heap */
	HOTSPOT_STUB,
};

struct hotspot_frame {
	uint64_t pc, sp, fp;	     /* @sp is as the frame's own code had it, before any adapter */
	uint64_t pc_place, fp_place; /* where the stack has them, or 0 */
	const struct hook_frame *native; /* with its registers, if the unwinder has found it */
	bool is_interrupted;
	bool has_called_java;

	enum hotspot_frame_kind kind;
	struct hotspot_blob *blob;
	struct hotspot_scope *scope; /* of a compiled frame that is at a call or a safepoint */
};

/* All that is known of one process. */
struct hotspot_stepper {
	struct hotspot_vm vm;
	struct hotspot_code_cache code;
	struct hotspot_methods methods;
	struct hotspot_stubs stubs;
	uint64_t call_stub_return;
	uint32_t budget; /* how many more places may be tried for this sample */
};
