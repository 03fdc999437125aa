#include "preload/sampling.h"

/* Not zeros, so that it has bytes in the file for dwprof to replace. */
struct heap_preload_settings preload_settings = { .fd = -1 };

_Atomic uint64_t sampling_interval;

static _Atomic uint64_t sampled_bytes;
static bool is_silent;

/* The kernel emulates a NOP under a uprobe, which spares the second trap of a single step. */
#define DEFINE_PROBED(name)                                \
	__asm__(".pushsection .text\n"                     \
		".balign 16\n"                             \
		".globl " #name "\n"                       \
		".hidden " #name "\n"                      \
		".type " #name ", %function\n" #name ":\n" \
		".cfi_startproc\n"                         \
		"nop\n"                                    \
		"ret\n"                                    \
		".cfi_endproc\n"                           \
		".size " #name ", . - " #name "\n"         \
		".popsection")

DEFINE_PROBED(preload_tells_block);
DEFINE_PROBED(preload_tells_free);

HIDDEN void preload_tells_block(uint64_t id, uint64_t weight);
HIDDEN void preload_tells_free(uint64_t id);

void sampling_start(bool is_bypassed)
{
	sampling_interval = preload_settings.intervals.least;
	is_silent = is_bypassed;
	if (is_bypassed)
		preload_tells_free(HEAP_BYPASSED);
}

void sampling_tell_deep_binding(void)
{
	if (!is_silent)
		preload_tells_free(HEAP_DEEP_BOUND);
}

/* A system call might be one that the program's sandbox forbids. */
static uint64_t read_cycles(void)
{
#ifdef __aarch64__
	uint64_t cycles;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
	return cycles;
#else
	return __builtin_ia32_rdtsc();
#endif
}

/* Close seeds would give related numbers, so this mixes them with the finaliser of SplitMix64. */
uint64_t sampling_seed(void)
{
	uint64_t seed = read_cycles() ^ preload_hash(threads_pointer());

	seed = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9U;
	seed = (seed ^ seed >> 27) * 0x94d049bb133111ebU;
	return seed ^ seed >> 31;
}

void sampling_tell_block(const void *block, uint64_t weight)
{
	const struct heap_intervals *bounds = &preload_settings.intervals;

	if (is_silent)
		return;
	if (sampling_interval < bounds->most)
		sampling_interval = heap_interval(atomic_fetch_add(&sampled_bytes, weight) + weight,
						  bounds->least, bounds->most);
	preload_tells_block(blocks_add(block), weight);
}

void sampling_tell_free(uint64_t id)
{
	if (id == HEAP_UNWATCHED)
		return;
	preload_tells_free(id);
	blocks_release(id);
}
