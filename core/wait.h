/* Why a thread is off CPU. Recordings store the enum's numbers. */
#pragma once

#include "core/base.h"

enum wait_state {
	WAIT_NONE, /* the sample is no wait, or its file does not say */
	WAIT_SLEEP,
	WAIT_DISK, /* an uninterruptible sleep, which ps(1) shows as D */
	WAIT_PREEMPTED,
	WAIT_STATE_COUNT,
};

/* The word for it in every output: "sleep", "disk" or "preempted"; and "unknown" for none. */
const char *wait_state_name(enum wait_state state);

/* The state whose name is the first @length bytes of @text, or WAIT_NONE. */
enum wait_state wait_state_named(const char *text, size_t length);
