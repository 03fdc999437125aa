/* The fuzz target for Ruby's memory. */
#include "runtimes/ruby/build.h"
#include "runtimes/runtime_set.h"
#include "runtimes/walkers.h"
#include "tests/fuzz/targets.h"

/* An input is the target's memory at this address. The code is below it. */
#define MEMORY_START 0x100000
#define CODE_START 0x1000
#define CODE_SIZE 0x1000

#define FRAME_COUNT 4
#define MAX_CAPTURE (64 * KIB)

/* How an input begins. The heap follows. */
struct scene {
	uint16_t version_index;
	uint16_t is_arm64;
	uint32_t capture_size; /* unless 0, the heap is taken as the walker's result */
	uint64_t vm, names;
	uint64_t stack[FRAME_COUNT][8];
	/* Of each native frame. Those whose program counter is outside the code are YJIT's. */
	uint64_t registers[FRAME_COUNT][ARCH_REGISTER_COUNT];
};

struct target {
	struct dwprof_thread thread;
	struct cursor memory;
	struct scene scene;
};

static void read_memory(const struct dwprof_thread *thread, __u64 address, void *to, __u32 size)
{
	struct cursor memory = ((const struct target *)thread)->memory;

	cursor_seek(&memory, address - MEMORY_START);
	cursor_copy(&memory, to, size);
}

static void make_build(const struct scene *scene, struct ruby_build *build)
{
	size_t count = 1;

	while (ruby_versions[count].major)
		count++;
	*build = (struct ruby_build){ .common.description = { CODE_START, CODE_SIZE },
				      .version = &ruby_versions[scene->version_index % count],
				      .code_start = CODE_START };
	for (size_t i = 0; runtime_at(i); i++) {
		if (runtime_at(i)->language == LANGUAGE_RUBY)
			build->common.runtime = runtime_at(i);
	}
	fuzz_require(ruby_build_describe(build, MEMORY_START + offsetof(struct scene, vm),
					 MEMORY_START + offsetof(struct scene, names)));
}

static uint32_t capture(const struct target *target, const struct ruby_build *build, void *to)
{
	const struct walker_start start = {
		.stack_start = MEMORY_START + offsetof(struct scene, stack),
		.stack_end = MEMORY_START + offsetof(struct scene, registers),
	};
	uint32_t size = target->scene.capture_size % MAX_CAPTURE;

	read_memory(&target->thread, MEMORY_START + sizeof(struct scene), to, size);
	return size ?: walkers_run(&target->thread, &build->common.description, &start, to);
}

/* Shows each frame to the hook, as the unwinder would, and then expands them. */
static struct error *expand(struct runtime_set *set, struct scene *scene, enum arch arch)
{
	struct frame own[FRAME_COUNT], *native[FRAME_COUNT];
	struct frame_position positions[FRAME_COUNT];
	struct unwound unwound = { { native, FRAME_COUNT }, positions };
	CLEANUP(vector_deinit) frame_list frames = { 0 };

	for (size_t i = 0; i < FRAME_COUNT; i++) {
		const uint64_t pc = scene->registers[i][arch_registers(arch)->program_counter];
		const struct hook_frame frame = { &own[i], pc, UINT64_MAX, scene->registers[i] };

		own[i] = (struct frame){ .kind = pc - CODE_START < CODE_SIZE ? FRAME_USER
									     : FRAME_JIT,
					 .is_return = i > 0 };
		native[i] = &own[i];
		positions[i] = (struct frame_position){
			pc, scene->registers[i][arch_registers(arch)->stack_pointer]
		};
		for (unsigned attempt = 0;
		     set->hook.find_layout(&set->hook, &frame, attempt,
					   &(struct frame_layout){ 0 }) == HOOK_PROPOSES;)
			fuzz_require(++attempt < UINT8_MAX);
	}
	TRY(runtime_set_expand(set, 0, &unwound, &frames));
	vector_for_each(frame, &frames) {
		if ((*frame)->language)
			fuzz_touch((*frame)->symbol->name);
	}
	return frames.count > FRAME_COUNT ? NULL : error_new(0, "there are no Ruby frames");
}

struct error *fuzz_ruby_memory(struct cursor input)
{
	struct target target = { { read_memory }, input };
	struct snapshot snapshot = {
		.range_count = 1,
		.ranges = { { MEMORY_START + offsetof(struct scene, stack),
			      (const uint8_t *)target.scene.stack, sizeof(target.scene.stack) } },
	};
	OWNED(free) struct walker_section *calls = calloc(1, sizeof(*calls) + WALKER_MEMORY_SIZE);
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	struct runtime_sample sample = { .snapshot = &snapshot, .catalog = &catalog };
	struct ruby_build build;
	CLEANUP(runtime_set_deinit) struct runtime_set set = { 0 };

	TRY_ALLOC(calls);
	cursor_copy(&input, &target.scene, sizeof(target.scene));
	snapshot.arch = target.scene.is_arm64 ? ARCH_ARM64 : ARCH_X86_64;
	make_build(&target.scene, &build);
	*calls = (struct walker_section){ LANGUAGE_RUBY, capture(&target, &build, calls + 1) };
	fuzz_require(calls->size <= sizeof(struct ruby_head) + RUBY_MAX_ENTRY_BYTES);
	sample.calls = cursor_over(calls, sizeof(*calls) + calls->size);
	TRY(runtime_set_map(&set, &(struct mapping_event){ CODE_START, CODE_START + CODE_SIZE },
			    NULL, &build.common));
	TRY(runtime_set_begin(&set, &sample));
	return expand(&set, &target.scene, snapshot.arch);
}

/* Every runtime is shown each file, so only the seeds differ from Python's. */