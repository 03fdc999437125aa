#include "runtimes/v8/leaf.h"

#include "modules/space.h"
#include "runtimes/v8/slots.h"
#include "runtimes/v8/walker.h"

/* A function pushes fewer words than this before it sets the frame pointer. */
#define TOP_WORDS 3

bool v8_leaf_is_framed(const struct runtime_sample *sample)
{
	const struct snapshot *snapshot = sample->snapshot;
	const struct space *space = sample->event ? sample->event->sample.space : NULL;
	const uint64_t top = snapshot->registers[X86_64_RSP];

	if (!space || snapshot->arch != ARCH_X86_64 ||
	    !v8_slots_are_of_function(snapshot, top, snapshot->registers[X86_64_RBP]))
		return false;
	for (uint64_t i = 0, word; i < TOP_WORDS; i++) {
		if (snapshot_read(snapshot, top + i * V8_WORD, V8_WORD, &word) != SNAPSHOT_READ ||
		    space_find(space, word))
			return false;
	}
	for (unsigned number = 0; number < X86_64_RIP; number++) {
		if (space_find(space, snapshot->registers[number]))
			return false;
	}
	return true;
}
