/* The fuzz target for the memory of a PHP process. Its file is shown to every runtime. */
#include <sys/mman.h>

#include "runtimes/php/build.h"
#include "runtimes/runtime_set.h"
#include "runtimes/walkers.h"
#include "tests/fuzz/targets.h"

/* An input is this process's own memory at this address, which programs and sanitizers avoid. */
#define MEMORY_START 0x200000
#define MEMORY_SIZE (64 * KIB)

#define FRAME_COUNT 6
#define FUNCTION_SIZE 16

/* How an input begins. The heap follows, with the globals at its start. */
struct scene {
	uint8_t version_index;
	uint8_t is_thread_safe; /* the stack then serves as the thread-local block too */
	uint8_t is_hybrid, is_whole;
	uint32_t capture_size;		    /* unless 0, the heap is taken as the walker's result */
	uint64_t absent_start, absent_size; /* what the walker cannot read */
	uint64_t live_op, frameless_functions;
	uint64_t stack[FRAME_COUNT][4];
};

static void read_resident(const struct dwprof_thread *thread, __u64 address, void *to, __u32 size)
{
	const struct scene *scene = (void *)MEMORY_START;
	struct cursor memory = cursor_over(scene, MEMORY_SIZE);

	memory.failed = address - scene->absent_start < scene->absent_size;
	cursor_seek(&memory, address - MEMORY_START);
	cursor_copy(&memory, to, size);
}

/* Its code is the loop, and then zend_call_function(). */
static void make_build(const struct scene *scene, struct php_build *build)
{
	struct php_description told = {
		.globals_distance = sizeof(*scene),
		.frameless_distance = offsetof(struct scene, frameless_functions),
		.tls_offset = offsetof(struct scene, stack),
		.tls_word_count = scene->is_thread_safe,
		.op_register = 1,
	};
	size_t version_count = 1, row = 0;

	while (php_versions[version_count].api)
		version_count++;
	while (runtime_at(row)->language != LANGUAGE_PHP)
		row++;
	*build = (struct php_build){
		.common = { runtime_at(row),
			    .description = { MEMORY_START, 2 * FUNCTION_SIZE, LANGUAGE_PHP } },
		.version = &php_versions[scene->version_index % version_count],
		.is_hybrid = scene->is_hybrid,
		.loop = { 0, FUNCTION_SIZE },
		.call = { FUNCTION_SIZE, 2UL * FUNCTION_SIZE },
	};
	told.layout = build->version->layout;
	memcpy(build->common.description.layout, &told, sizeof(told));
}

static uint32_t capture(const struct scene *scene, const struct php_build *build, void *to)
{
	const __u64 registers[ARCH_REGISTER_COUNT] = { [1] = scene->live_op };
	const struct walker_start start = { registers, .thread_pointer = MEMORY_START };
	const uint32_t size = scene->capture_size % (MEMORY_SIZE - sizeof(*scene));

	if (!size)
		return walkers_run(&(struct dwprof_thread){ read_resident },
				   &build->common.description, &start, to);
	memcpy(to, scene + 1, size);
	return size;
}

/* The native frames are those of the loop and of its caller, in turn. */
static struct error *expand(struct runtime_set *set, const struct scene *scene)
{
	struct frame own = { 0 }, *native[FRAME_COUNT];
	struct frame_position positions[FRAME_COUNT];
	struct unwound unwound = {
		{ native, FRAME_COUNT, scene->is_whole ? STACK_ROOT : STACK_TRUNCATED }, positions
	};
	CLEANUP(vector_deinit) frame_list frames = { 0 };
	size_t native_count = 0;

	for (size_t i = 0; i < FRAME_COUNT; i++) {
		native[i] = &own;
		positions[i].address = MEMORY_START + i % 2 * FUNCTION_SIZE;
		positions[i].stack_pointer = (uintptr_t)scene->stack[i];
	}
	TRY(runtime_set_expand(set, 0, &unwound, &frames));
	vector_for_each(frame, &frames) {
		if (*frame == &own)
			native_count++;
		else
			fuzz_touch((*frame)->symbol->name);
	}
	fuzz_require(native_count == FRAME_COUNT);
	return frames.count > FRAME_COUNT ? NULL : error_new(0, "there are no PHP frames");
}

static struct error *sample_scene(const struct scene *scene, struct walker_section *calls)
{
	const struct snapshot snapshot = { ARCH_X86_64, .range_count = 1,
					   .ranges = { { (uintptr_t)scene->stack,
							 (const uint8_t *)scene->stack,
							 sizeof(scene->stack) } } };
	const struct mapping_event mapping = { MEMORY_START, MEMORY_START + 2 * FUNCTION_SIZE };
	CLEANUP(runtime_memory_deinit) struct runtime_memory memory = { true, getpid() };
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	struct php_build build;
	CLEANUP(runtime_set_deinit) struct runtime_set set = { 0 };

	make_build(scene, &build);
	*calls = (struct walker_section){ LANGUAGE_PHP, capture(scene, &build, calls + 1) };
	fuzz_require(calls->size <= PHP_MAX_RESULT_BYTES);
	TRY(runtime_set_map(&set, &mapping, NULL, &build.common));
	TRY(runtime_set_begin(&set,
			      &(struct runtime_sample){
				      .snapshot = &snapshot,
				      .calls = cursor_over(calls, sizeof(*calls) + calls->size),
				      .memory = &memory,
				      .catalog = &catalog,
			      }));
	return expand(&set, scene);
}

struct error *fuzz_php_memory(struct cursor input)
{
	OWNED(free) struct walker_section *calls = calloc(1, sizeof(*calls) + WALKER_MEMORY_SIZE);
	struct error *error;
	struct scene *scene;

	TRY_ALLOC(calls);
	scene = mmap((void *)MEMORY_START, MEMORY_SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	fuzz_require((uintptr_t)scene == MEMORY_START);
	cursor_copy(&input, scene, MIN(input.size, MEMORY_SIZE));
	error = sample_scene(scene, calls);
	munmap(scene, MEMORY_SIZE);
	return error;
}
