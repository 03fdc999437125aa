#include "core/wait.h"

#include <inttypes.h>
#include <string.h>

#include "core/text.h"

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

void wait_lock_add_place(struct buffer *to, const struct wait_lock *lock)
{
	text_escape(to, symbol_label(lock->symbol) ?: text_basename(lock->symbol->module->path));
	if (lock->offset)
		buffer_printf(to, "+0x%" PRIx64, lock->offset);
}

void wait_lock_add_address(struct buffer *to, const struct wait_lock *lock)
{
	buffer_printf(to, "0x%" PRIx64, lock->address);
	if (!lock->symbol)
		return;
	buffer_text(to, " <");
	wait_lock_add_place(to, lock);
	buffer_u8(to, '>');
}

void wait_lock_add_name(struct buffer *to, const struct wait_lock *lock)
{
	if (symbol_label(lock->symbol))
		wait_lock_add_place(to, lock);
	else
		wait_lock_add_address(to, lock);
}
