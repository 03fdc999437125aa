/* The fuzz target for CPython's memory. */
#include <sys/mman.h>

#include "runtimes/python/build.h"
#include "runtimes/runtime_set.h"
#include "runtimes/walkers.h"
#include "tests/fuzz/targets.h"

/* An input is this process's own memory at this address, which programs and sanitizers avoid. */
#define MEMORY_START 0x100000
#define MEMORY_SIZE (64 * KIB)

#define FRAME_COUNT 4
#define CODE_SIZE 64

/* How an input begins. The heap follows, with _PyRuntime at its start. */
struct scene {
	uint32_t version_index;
	uint32_t capture_size; /* unless 0, the heap is taken as the walker's result */
	struct python_layout published;
	uint64_t thread_pointer;
	uint64_t stack[FRAME_COUNT][8];
};

static uint8_t *map_memory(struct cursor input)
{
	uint8_t *memory = mmap((void *)MEMORY_START, MEMORY_SIZE, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	fuzz_require((uintptr_t)memory == MEMORY_START);
	cursor_copy(&input, memory, MIN(input.size, MEMORY_SIZE));
	return memory;
}

static void unmap_memory(uint8_t **memory)
{
	munmap(*memory, MEMORY_SIZE);
}

static void read_memory(const struct dwprof_thread *thread, __u64 address, void *to, __u32 size)
{
	struct cursor memory = cursor_over((void *)MEMORY_START, MEMORY_SIZE);

	cursor_seek(&memory, address - MEMORY_START);
	cursor_copy(&memory, to, size);
}

static bool make_build(const struct scene *scene, struct python_build *build)
{
	size_t count = 1;

	while (python_versions[count].minor)
		count++;
	*build = (struct python_build){ .common.description.code_size = CODE_SIZE,
					.version = &python_versions[scene->version_index % count],
					.loop_size = CODE_SIZE };
	for (size_t i = 0; runtime_at(i); i++) {
		if (runtime_at(i)->language == LANGUAGE_PYTHON)
			build->common.runtime = runtime_at(i);
	}
	build->layout = build->version->fixed;
	if (build->version->published.code_bytecode)
		build->layout = scene->published;
	build->layout.text_kind_shift = build->version->fixed.text_kind_shift;
	build->common.description.code_address = MEMORY_START;
	return python_build_describe(build, sizeof(*scene), false);
}

static uint32_t capture(const struct scene *scene, const struct python_build *build, void *to)
{
	const struct walker_start start = { .stack_start = (uintptr_t)scene->stack,
					    .stack_end = (uintptr_t)(scene + 1),
					    .thread_pointer = scene->thread_pointer };
	uint32_t size = scene->capture_size % (MEMORY_SIZE - sizeof(*scene));

	memcpy(to, scene + 1, size);
	return size
		       ?: walkers_run(&(struct dwprof_thread){ read_memory },
				      &build->common.description, &start, to);
}

/* Every native frame is one of the interpreter's loop. */
static struct error *expand(struct runtime_set *set, const struct scene *scene)
{
	struct frame loop = { 0 }, *native[FRAME_COUNT];
	struct frame_position positions[FRAME_COUNT];
	struct unwound unwound = { { native, FRAME_COUNT }, positions };
	CLEANUP(vector_deinit) frame_list frames = { 0 };

	for (size_t i = 0; i < FRAME_COUNT; i++) {
		native[i] = &loop;
		positions[i] = (struct frame_position){ MEMORY_START, (uintptr_t)scene->stack[i] };
	}
	TRY(runtime_set_expand(set, 0, &unwound, &frames));
	vector_for_each(frame, &frames) {
		if (*frame != &loop)
			fuzz_touch((*frame)->symbol->name);
	}
	return frames.count > FRAME_COUNT ? NULL : error_new(0, "there are no Python frames");
}

struct error *fuzz_python_memory(struct cursor input)
{
	CLEANUP(unmap_memory) uint8_t *bytes = map_memory(input);
	const struct scene *scene = (void *)bytes;
	const struct snapshot snapshot = {
		.range_count = 1,
		.ranges = { { (uintptr_t)scene->stack, (const uint8_t *)scene->stack,
			      sizeof(scene->stack) } },
	};
	OWNED(free) struct walker_section *calls = calloc(1, sizeof(*calls) + WALKER_MEMORY_SIZE);
	CLEANUP(runtime_memory_deinit) struct runtime_memory memory = { true, getpid() };
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	struct runtime_sample sample = { .snapshot = &snapshot,
					 .memory = &memory,
					 .catalog = &catalog };
	struct python_build build;
	CLEANUP(runtime_set_deinit) struct runtime_set set = { 0 };

	TRY_ALLOC(calls);
	if (!make_build(scene, &build))
		return error_new(0, "the offsets are unfit");
	*calls = (struct walker_section){ LANGUAGE_PYTHON, capture(scene, &build, calls + 1) };
	fuzz_require(calls->size <= PYTHON_MAX_ENTRY_BYTES);
	sample.calls = cursor_over(calls, sizeof(*calls) + calls->size);
	TRY(runtime_set_map(&set, &(struct mapping_event){ MEMORY_START, MEMORY_START + CODE_SIZE },
			    NULL, &build.common));
	TRY(runtime_set_begin(&set, &sample));
	return expand(&set, scene);
}
