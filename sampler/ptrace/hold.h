/* Holds one thread still for a moment, and leaves it as it was, whatever becomes of dwprof. */
#pragma once

#include "core/error.h"

/* @is_stopped is false if the thread would not stop, as in an uninterruptible sleep. */
typedef struct error *hold_visitor(void *context, uint32_t tid, bool is_stopped);

/* Calls @visit on the thread that traces @tid; or not at all, if @tid has exited. */
MUST_CHECK struct error *hold_thread(uint32_t tid, hold_visitor *visit, void *context);
