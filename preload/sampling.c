#include "preload/sampling.h"

/* Not zeros, so that it has bytes in the file for dwprof to replace. */
struct heap_preload_settings preload_settings = { .fd = -1 };

_Atomic uint64_t sampling_interval;

static _Atomic uint64_t sampled_bytes;
static bool is_silent;

/* The kernel emulates a NOP under a uprobe, which spares the second trap of a single step. */
__asm__(".pushsection .text\n"
	".balign 16\n"
	".globl preload_tells\n"
	".hidden preload_tells\n"
	".type preload_tells, %function\n"
	"preload_tells:\n"
	".cfi_startproc\n"
	"nop\n"
	"ret\n"
	".cfi_endproc\n"
	".size preload_tells, . - preload_tells\n"
	".popsection");

/* A @weight of 0 tells of a free. One function serves both, as a probe is slow to remove. */
HIDDEN void preload_tells(uint64_t id, uint64_t weight);

void sampling_start(bool is_bypassed)
{
	sampling_interval = preload_settings.intervals.least;
	is_silent = is_bypassed;
	if (is_bypassed)
		preload_tells(HEAP_BYPASSED, 0);
}

void sampling_tell_deep_binding(void)
{
	if (!is_silent)
		preload_tells(HEAP_DEEP_BOUND, 0);
}

static void tell_block(const void *block, uint64_t weight)
{
	const struct heap_intervals *bounds = &preload_settings.intervals;

	if (sampling_interval < bounds->most)
		sampling_interval = heap_interval(atomic_fetch_add(&sampled_bytes, weight) + weight,
						  bounds->least, bounds->most);
	preload_tells(blocks_add(block), weight);
}

void sampling_tell_free(uint64_t id)
{
	if (id == HEAP_UNWATCHED)
		return;
	preload_tells(id, 0);
	blocks_release(id);
}

void *sampling_settle(const struct thread *self, void *block, uint64_t weight)
{
	/* If a live block has this address, it was freed in some way that passes us by. */
	sampling_free(block);
	if (weight && !is_silent && !self->is_muted)
		tell_block(block, weight);
	return block;
}
