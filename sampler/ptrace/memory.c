#include "sampler/ptrace/memory.h"

#include <string.h>

#include "bpf/user_space.h"

#include "bpf/second_stack.h"
#include "modules/process_memory.h"
#include "sampler/ptrace/page_cache.h"

/* On every 64-bit architecture, a signal's ucontext is at a multiple of this. */
#define UCONTEXT_ALIGNMENT 16

/* How far above the stack pointer the frame of a signal on an alternate stack is looked for. */
#define MAX_HANDLER_BYTES MIB

struct copier {
	struct dwprof_thread thread;
	struct memory *memory;
	uint32_t tid;
	const struct thread_landmarks *landmarks;
	struct snapshot *snapshot;
	size_t bytes_left;
	struct page_cache *cache; /* optional */
};

static bool read_process(const struct copier *copier, uint64_t address, void *to, size_t size)
{
	if (copier->cache)
		return page_cache_read(copier->cache, address, to, size);
	return process_memory_read(copier->tid, address, to, size) == size;
}

static void read_thread(const struct dwprof_thread *thread, __u64 address, void *to, __u32 size)
{
	const struct copier *copier = (const struct copier *)thread;
	const struct snapshot_range *first = &copier->snapshot->ranges[0];
	uint64_t offset = address - first->address;

	if (copier->snapshot->range_count && offset < first->size && size <= first->size - offset)
		memcpy(to, first->bytes + offset, size);
	else if (!read_process(copier, address, to, size))
		memset(to, 0, size);
}

static size_t max_bytes(const struct memory *memory)
{
	return memory->max_bytes ?: SNAPSHOT_MAX_BYTES;
}

/* The end of the mapping that holds @address, or 0. */
static uint64_t region_end(const struct memory *memory, uint64_t address)
{
	size_t rank = vector_rank(&memory->maps.lines, address);
	uint64_t end = rank ? memory->maps.lines.items[rank - 1].mapping.end : 0;

	return address < end ? end : 0;
}

/* A thread's control block, which its thread pointer points to, is just above its stack. */
static struct error *find_top(struct copier *copier, uint64_t sp, __u64 *top)
{
	uint64_t thread_pointer = copier->landmarks->thread_pointer;

	if (!region_end(copier->memory, sp)) {
		proc_maps_deinit(&copier->memory->maps);
		TRY(proc_maps_read(&copier->memory->maps, copier->tid));
	}
	*top = region_end(copier->memory, sp);
	if (sp < thread_pointer && thread_pointer < *top)
		*top = thread_pointer;
	return NULL;
}

/* Copies from @below bytes under the stack's start, unless those are in a guard page. */
static struct error *add_stack(struct copier *copier, struct dwprof_stack stack, uint32_t below)
{
	struct snapshot *snapshot = copier->snapshot;
	struct snapshot_range range;
	uint8_t *bytes, probe;

	if (!stack.top)
		TRY(find_top(copier, stack.start, &stack.top));
	if (stack.top <= stack.start)
		return NULL;
	if (process_memory_read(copier->tid, stack.start - below, &probe, 1))
		stack.start -= below;
	range = (struct snapshot_range){ .address = stack.start,
					 .size = MIN(stack.top - stack.start, copier->bytes_left) };
	range.bytes = bytes = arena_alloc(&copier->memory->copies, range.size + 1);
	TRY_ALLOC(bytes);
	range.size = process_memory_read(copier->tid, range.address, bytes, range.size);
	copier->bytes_left -= range.size;
	snapshot->ranges[snapshot->range_count++] = range;
	return NULL;
}

/* If @at holds the frame that entered the stack that @sp is on, gives its top and moves @sp off. */
static uint64_t leave_by_frame(const struct copier *copier, uint64_t at, uint64_t *sp)
{
	uint32_t sp_offset = copier->landmarks->ucontext_sp;
	uint64_t top, interrupted;

	if (arch_is_32_bit(copier->snapshot->arch)) {
		interrupted = dwprof_interrupted_sp_32(&copier->thread, *sp, at);
		top = interrupted ? at + DWPROF_CONTEXT_32_SIZE : 0;
		/* Within the thread's own stack the frame may be a stale one, below live frames. */
		if (top &&
		    region_end(copier->memory, interrupted) == region_end(copier->memory, at))
			top = region_end(copier->memory, at);
	} else {
		interrupted = dwprof_word(&copier->thread, at + sp_offset);
		top = sp_offset ? dwprof_altstack_top(&copier->thread, *sp, at, sp_offset) : 0;
	}
	if (top)
		*sp = interrupted;
	return top;
}

/* If the one range so far is a handler's stack, ends it at its top and moves @sp off it. */
static bool leave_altstack(struct copier *copier, uint64_t *sp)
{
	struct snapshot_range *range = &copier->snapshot->ranges[0];
	uint64_t end = MIN(range->address + range->size, *sp + MAX_HANDLER_BYTES);
	bool is_32_bit = arch_is_32_bit(copier->snapshot->arch);
	uint64_t step = is_32_bit ? DWPROF_CONTEXT_32_ALIGNMENT : UCONTEXT_ALIGNMENT;
	uint64_t size = is_32_bit ? DWPROF_CONTEXT_32_SIZE : copier->landmarks->ucontext_sp;

	for (uint64_t at = align_up(*sp, step); at + size < end; at += step) {
		uint64_t top = leave_by_frame(copier, at, sp);

		if (top) {
			range->size = MIN(range->size, top - range->address);
			copier->bytes_left = max_bytes(copier->memory) - range->size;
			return true;
		}
	}
	return false;
}

/* After an overflow, @sp is below its stack, and this gives the lowest address of that. */
static uint64_t skip_guard(const struct copier *copier, uint64_t sp)
{
	uint8_t probe;

	for (uint64_t at = sp; at - sp <= DWPROF_MAX_OVERFLOW;
	     at = align_up(at + 1, SNAPSHOT_PAGE_SIZE)) {
		if (process_memory_read(copier->tid, at, &probe, 1))
			return at;
	}
	return sp;
}

static struct dwprof_go_stacks find_go(const struct copier *copier, uint64_t sp)
{
	const struct thread_landmarks *landmarks = copier->landmarks;
	struct dwprof_go_stacks go = { 0 };

	if (!dwprof_find_go_stacks(&copier->thread,
				   dwprof_word(&copier->thread, landmarks->goroutine_slot), sp,
				   &go))
		dwprof_find_go_stacks(&copier->thread, landmarks->goroutine_register, sp, &go);
	return go;
}

static struct error *add_go_stacks(struct copier *copier, const struct dwprof_go_stacks *go)
{
	if (go->waiting_g)
		TRY(add_stack(copier,
			      (struct dwprof_stack){ go->waiting_g, go->waiting_g + DWPROF_G_SIZE },
			      0));
	return add_stack(copier, go->other, 0);
}

/* The last range so far has @sp. Adds the stacks from which that one was called. */
static struct error *add_calling_stacks(struct copier *copier, uint64_t sp, uint64_t fp)
{
	struct snapshot *snapshot = copier->snapshot;

	while (snapshot->range_count && snapshot->range_count < SNAPSHOT_MAX_RANGES) {
		struct snapshot_range *range = &snapshot->ranges[snapshot->range_count - 1];
		uint64_t end = range->address + range->size;
		struct dwprof_way_back search = { .sp = sp, .limit = end, .fp = fp };

		if (sp - range->address >= range->size || end == copier->landmarks->thread_pointer)
			break;
		if (dwprof_find_way_back(&copier->thread, &search, range->size)) {
			copier->bytes_left += end - search.limit;
			range->size -= end - search.limit;
		}
		if (!search.found)
			break;
		sp = search.found;
		fp = dwprof_word(&copier->thread, sp);
		TRY(add_stack(copier, (struct dwprof_stack){ sp }, 0));
	}
	return NULL;
}

struct error *memory_copy_stacks(struct memory *memory, uint32_t tid,
				 const struct thread_landmarks *landmarks,
				 struct snapshot *snapshot)
{
	struct copier copier = { { read_thread }, memory,   tid,
				 landmarks,	  snapshot, max_bytes(memory) };
	uint64_t sp = snapshot->registers[arch_registers(snapshot->arch)->stack_pointer];
	struct dwprof_go_stacks go = find_go(&copier, sp);

	arena_reset(&memory->copies);
	memory->own_range = 0;
	TRY(add_stack(&copier, (struct dwprof_stack){ sp, go.top }, landmarks->red_zone));
	if (leave_altstack(&copier, &sp)) {
		memory->own_range = 1;
		sp = skip_guard(&copier, sp);
		go = find_go(&copier, sp);
		TRY(add_stack(&copier, (struct dwprof_stack){ sp, go.top }, landmarks->red_zone));
	}
	if (go.other.start)
		TRY(add_go_stacks(&copier, &go));
	else if (!go.top && !arch_is_32_bit(snapshot->arch))
		TRY(add_calling_stacks(&copier, sp, landmarks->frame_pointer));
	for (uint32_t i = 0; copier.bytes_left && i < snapshot->range_count; i++)
		snapshot->live_bytes += snapshot->ranges[i].size;
	return NULL;
}

struct error *memory_add_calls(struct memory *memory, uint32_t tid,
			       const struct thread_landmarks *landmarks, walker_runner *run,
			       const walker_descriptions *walkers, struct sample *sample)
{
	struct snapshot snapshot = *sample->snapshot;
	const struct snapshot_range *stack = &snapshot.ranges[memory->own_range];
	struct copier copier = { { read_thread }, memory, tid, landmarks, &snapshot };
	struct walker_start start = { .registers = (const __u64 *)snapshot.registers,
				      .thread_pointer = landmarks->thread_pointer };

	if (!run || !walkers->count || memory->own_range >= snapshot.range_count)
		return NULL;
	start.stack_start = stack->address + landmarks->red_zone;
	start.stack_end = stack->address + stack->size;
	TRY_ALLOC(memory->cache = memory->cache ?: malloc(sizeof(*memory->cache)));
	page_cache_begin(memory->cache, tid);
	copier.cache = memory->cache;
	memory->calls.size = 0;
	vector_for_each(description, walkers) {
		struct walker_section *section =
			(void *)buffer_room(&memory->calls, sizeof(*section) + WALKER_MEMORY_SIZE);

		TRY_ALLOC(section);
		section->number = description->number;
		section->size = run(&copier.thread, description, &start, section + 1);
		memory->calls.size += section->size ? sizeof(*section) + section->size : 0;
	}
	sample->calls = memory->calls.size ? memory->calls.bytes : NULL;
	sample->calls_size = memory->calls.size;
	return NULL;
}

void memory_deinit(struct memory *memory)
{
	proc_maps_deinit(&memory->maps);
	arena_deinit(&memory->copies);
	buffer_deinit(&memory->calls);
	free(TAKE(memory->cache));
}
