/* Holds one thread still for a moment, and leaves it as it was, whatever becomes of dwprof. */
#pragma once

#include "core/error.h"

enum hold_state {
	HOLD_STOPPED, /* it is in a ptrace stop */
	HOLD_BLOCKED, /* it would not stop, as in an uninterruptible sleep */
};

struct hold_visitor {
	struct error *(*visit)(struct hold_visitor *visitor, uint32_t tid, enum hold_state state);
};

/* Calls @visitor on the thread that traces @tid; or not at all, if @tid has exited. */
MUST_CHECK struct error *hold_thread(uint32_t tid, struct hold_visitor *visitor);
