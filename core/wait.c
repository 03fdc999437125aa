#include "core/wait.h"

#include <string.h>

static const char *const names[WAIT_STATE_COUNT] = { "unknown", "sleep", "disk", "preempted" };

const char *wait_state_name(enum wait_state state)
{
	return names[state];
}

enum wait_state wait_state_named(const char *text, size_t length)
{
	for (enum wait_state state = WAIT_SLEEP; state < WAIT_STATE_COUNT; state++) {
		if (strlen(names[state]) == length && memcmp(names[state], text, length) == 0)
			return state;
	}
	return WAIT_NONE;
}
