/* dwprof's unwinder, as `record` uses it. Unlike the others it also interns each frame. */
#include "bench/unwind/contender.h"
#include "runtimes/runtime.h"
#include "unwind/unwinder.h"

static struct error *open_unwinder(struct corpus *corpus, void **unwinder)
{
	*unwinder = unwinder_new(&corpus->catalog, corpus->store, NULL, runtime_extensions());
	TRY_ALLOC(*unwinder);
	return NULL;
}

static struct error *unwind(void *unwinder, const struct capture *capture, struct trace *trace)
{
	struct unwound result;

	TRY(unwinder_walk(unwinder, capture->space, &capture->snapshot,
			  ARRAY_SIZE(trace->addresses), &result));
	trace->depth = result.stack.depth;
	trace->frames = result.stack.frames;
	for (uint32_t i = 0; i < trace->depth; i++)
		trace->addresses[i] = result.positions[i].address;
	return NULL;
}

static void close_unwinder(void *unwinder)
{
	unwinder_free(unwinder);
}

const struct contender dwprof_contender = { "dwprof", open_unwinder, unwind, close_unwinder };
