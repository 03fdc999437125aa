#include "sampler/ptrace/libunwind.h"

#include <errno.h>

#ifdef WITHOUT_LIBUNWIND

struct error *libunwind_walk(struct libunwind *libunwind, uint32_t tid, uint32_t max_depth)
{
	return error_new(ENOTSUP, "this build of dwprof has no libunwind: leave out --unwinder");
}

void libunwind_deinit(struct libunwind *libunwind)
{
}

#else

#include <libunwind-ptrace.h>

DEFINE_OWNED(void, _UPT_destroy)

struct error *libunwind_walk(struct libunwind *libunwind, uint32_t tid, uint32_t max_depth)
{
	OWNED(_UPT_destroy) void *thread = _UPT_create((pid_t)tid);
	unw_cursor_t cursor;
	unw_word_t address;
	int more;

	if (!libunwind->space)
		libunwind->space = unw_create_addr_space(&_UPT_accessors, 0);
	TRY_ALLOC(thread && libunwind->space);
	libunwind->addresses.count = 0;
	more = unw_init_remote(&cursor, libunwind->space, thread) ? -1 : 1;
	while (more > 0 && libunwind->addresses.count < max_depth) {
		unw_get_reg(&cursor, UNW_REG_IP, &address);
		TRY_ALLOC(vector_push(&libunwind->addresses, address));
		more = unw_step(&cursor);
	}
	libunwind->end = more > 0 ? STACK_DEPTH_LIMIT : more ? STACK_NO_RULE : STACK_ROOT;
	return NULL;
}

void libunwind_deinit(struct libunwind *libunwind)
{
	if (libunwind->space)
		unw_destroy_addr_space(libunwind->space);
	vector_deinit(&libunwind->addresses);
}

#endif
