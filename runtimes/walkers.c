/* The makefile includes each runtime's walker.bpf.h before this, as it does for BPF programs. */
#include "runtimes/walkers.h"

#define RUN_WALKER(name)                                                         \
	if (description->number == name##_number) {                              \
		_Static_assert(sizeof(struct name##_walk) <= WALKER_MEMORY_SIZE, \
			       "it is too large");                               \
		return name##_walk(thread, description, start, memory);          \
	}

__u32 walkers_run(const struct dwprof_thread *thread, const struct walker_description *description,
		  const struct walker_start *start, void *memory)
{
	DWPROF_FOR_EACH_WALKER(RUN_WALKER)
	return 0;
}
