/* A fuzz target for what a process has of V8: its heap, its code and its stack. */
#include "runtimes/runtime_set.h"
#include "runtimes/v8/build.h"
#include "runtimes/walkers.h"
#include "tests/fuzz/targets.h"

/* An input is the process's memory from this address on. */
#define MEMORY_START 0x100000
#define FRAME_COUNT 4
#define FRAME_WORDS 8

/* The first has the walker's result, and the last comes late enough to trust what has stayed. */
#define SAMPLE_COUNT 4

/* How an input begins. The layouts are in it, since they come from the target's file. */
struct scene {
	uint64_t stack[FRAME_COUNT][FRAME_WORDS];
	uint64_t addresses[FRAME_COUNT]; /* 0 for a built-in */
	uint64_t result_offset; /* unless 0, the input from there is taken as the walker's result */
	struct v8_layout layout;
	struct v8_code_layout code;
};

struct process {
	struct dwprof_thread thread;
	struct cursor memory;
	struct scene scene;
	struct v8_build build;
};

static void read_memory(const struct dwprof_thread *thread, __u64 address, void *to, __u32 size)
{
	struct cursor memory = container_of(thread, const struct process, thread)->memory;

	cursor_seek(&memory, address - MEMORY_START);
	cursor_copy(&memory, to, size);
}

static void make_build(const struct scene *scene, struct v8_build *build)
{
	*build = (struct v8_build){ { .description = { .code_size = 1, .number = V8_LANGUAGE } },
				    scene->layout,
				    scene->code,
				    V8_MAX_BYTECODES / 2 };
	for (size_t i = 0; i < sizeof(build->bytecode_sizes); i++)
		build->bytecode_sizes[i] = i % 4;
	memcpy(build->common.description.layout, &scene->layout, sizeof(scene->layout));
	for (size_t i = 0; runtime_at(i); i++) {
		if (runtime_at(i)->language == LANGUAGE_JAVASCRIPT)
			build->common.runtime = runtime_at(i);
	}
}

static uint32_t capture(const struct process *process, void *to)
{
	const __u64 registers[ARCH_REGISTER_COUNT] = { 0 };
	const struct walker_start start = { registers, MEMORY_START,
					    MEMORY_START + sizeof(process->scene.stack) };
	struct cursor given = process->memory;
	uint32_t size;

	if (!process->scene.result_offset)
		return walkers_run(&process->thread, &process->build.common.description, &start,
				   to);
	cursor_seek(&given, process->scene.result_offset);
	size = MIN(cursor_left(&given), V8_MAX_RESULT);
	cursor_copy(&given, to, size);
	return size;
}

static struct error *expand(struct runtime_set *set, const struct scene *scene, size_t *named)
{
	struct frame built_in = { 0 }, generated = { .kind = FRAME_JIT, .is_return = true };
	struct frame *native[FRAME_COUNT + 1];
	struct frame_position positions[FRAME_COUNT + 1];
	struct unwound unwound = { { native, FRAME_COUNT + 1 }, positions };
	CLEANUP(vector_deinit) frame_list frames = { 0 };

	for (size_t i = 0; i <= FRAME_COUNT; i++) {
		const uint64_t address = i < FRAME_COUNT ? scene->addresses[i] : 0;

		native[i] = address ? &generated : &built_in;
		positions[i] =
			(struct frame_position){ address ?: MEMORY_START,
						 MEMORY_START + i * sizeof(scene->stack[0]) };
	}
	TRY(runtime_set_expand(set, 0, &unwound, &frames));
	*named = 0;
	vector_for_each(frame, &frames) {
		if ((*frame)->language)
			fuzz_touch((*frame)->symbol->name);
		*named += (*frame)->line_count;
	}
	return NULL;
}

struct error *fuzz_v8_memory(struct cursor input)
{
	struct process process = { { read_memory }, input };
	const struct snapshot snapshot = {
		.range_count = 1,
		.ranges = { { MEMORY_START, (const uint8_t *)process.scene.stack,
			      sizeof(process.scene.stack) } },
	};
	OWNED(free) struct walker_section *calls = calloc(1, sizeof(*calls) + WALKER_MEMORY_SIZE);
	CLEANUP(buffer_deinit) struct buffer log = { 0 };
	CLEANUP(runtime_memory_deinit) struct runtime_memory memory = { 0 };
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	struct runtime_sample sample = { .snapshot = &snapshot,
					 .memory = &memory,
					 .catalog = &catalog };
	CLEANUP(runtime_set_deinit) struct runtime_set set = { 0 };
	size_t named = 0;

	buffer_varint(&log, MEMORY_START);
	buffer_varint(&log, input.size);
	buffer_add(&log, input.bytes, input.size);
	TRY_ALLOC(calls && !log.failed);
	TRY(runtime_memory_begin(&memory, 0, log.bytes, log.size));
	cursor_copy(&input, &process.scene, sizeof(process.scene));
	make_build(&process.scene, &process.build);
	*calls = (struct walker_section){ LANGUAGE_JAVASCRIPT, capture(&process, calls + 1) };
	fuzz_require(calls->size <= V8_MAX_RESULT);
	TRY(runtime_set_map(&set, &(struct mapping_event){ MEMORY_START, MEMORY_START + 1 }, NULL,
			    &process.build.common));
	for (size_t i = 0; i < SAMPLE_COUNT; i++) {
		sample.calls = cursor_over(calls, i ? 0 : sizeof(*calls) + calls->size);
		TRY(runtime_set_begin(&set, &sample));
		TRY(expand(&set, &process.scene, &named));
	}
	return named > FRAME_COUNT ? NULL : error_new(0, "some functions or lines are missing");
}
