/* Fuzz targets for what a target has of LuaJIT: its memory, and the VM in its file. */
#include <sys/mman.h>

#include "runtimes/luajit/build.h"
#include "runtimes/runtime_set.h"
#include "tests/fuzz/targets.h"

/* An input is this process's own memory at this address, which programs and sanitizers avoid. */
#define MEMORY_START 0x100000
#define MEMORY_SIZE (64 * KIB)

#define FRAME_COUNT 4
#define MAX_ATTEMPTS 1024

enum flag {
	IS_ARM64 = 1 << 0,
	IS_GENERATED = 1 << 1,
	IS_RETURN = 1 << 2,
};

/* How an input begins. The capture follows, and then the heap. */
struct scene {
	uint32_t flags, capture_size, dispatch_offset, traces_offset, exit_start, exit_end;
	struct scene_frame {
		uint64_t flags, address, stack_start, stack_end, time_ns;
	} frames[FRAME_COUNT];
	uint64_t known_registers, registers[ARCH_REGISTER_COUNT];
	uint64_t stack[64];
	uint8_t code[64]; /* of the VM */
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

/* The unwinder may turn down every proposal, so they must come to an end. */
static void try_every_exit(struct unwind_hook *hook, const struct hook_frame *frame)
{
	for (unsigned attempt = 0;
	     hook->find_layout(hook, frame, attempt, &(struct frame_layout){ 0 }) == HOOK_PROPOSES;
	     attempt++)
		fuzz_require(attempt < MAX_ATTEMPTS);
}

static struct error *read_frame(struct runtime_set *set, const struct snapshot *snapshot,
				const struct scene_frame *given)
{
	struct frame frame = { .kind = given->flags & IS_GENERATED ? FRAME_JIT : FRAME_USER,
			       .is_return = !!(given->flags & IS_RETURN) };
	const struct native_frame native = { &frame, given->address, given->stack_start,
					     given->stack_end };
	CLEANUP(vector_deinit) frame_list calls = { 0 };

	try_every_exit(&set->hook,
		       &(struct hook_frame){ &frame, given->address, snapshot->known_registers,
					     snapshot->registers });
	TRY(runtime_at(0)->expand(set->instances.items->state, &native, &calls));
	vector_for_each(call, &calls) {
		fuzz_require((*call)->kind == FRAME_INTERPRETED);
		fuzz_touch((*call)->symbol->name);
	}
	return NULL;
}

/* Each frame is in a sample of its own, whose time may have the traces listed again. */
static struct error *read_scene(struct runtime_set *set, const struct scene *scene, enum arch arch,
				struct catalog *catalog)
{
	struct snapshot snapshot = {
		.arch = arch,
		.known_registers = scene->known_registers,
		.range_count = 1,
		.ranges = { { (uintptr_t)scene->stack, (const uint8_t *)scene->stack,
			      sizeof(scene->stack) } },
	};
	CLEANUP(runtime_memory_deinit) struct runtime_memory memory = { true, getpid() };
	struct runtime_sample sample = { .snapshot = &snapshot,
					 .memory = &memory,
					 .catalog = catalog };
	uint32_t size = scene->capture_size % (MEMORY_SIZE - sizeof(*scene));
	/* A copy, so that a sanitizer sees its end. */
	OWNED(free) struct walker_section *calls = malloc(sizeof(*calls) + size);

	TRY_ALLOC(calls);
	memcpy(snapshot.registers, scene->registers, sizeof(snapshot.registers));
	*calls = (struct walker_section){ LANGUAGE_LUA, size };
	memcpy(calls + 1, scene + 1, size);
	sample.calls = cursor_over(calls, sizeof(*calls) + size);
	for (size_t i = 0; i < FRAME_COUNT; i++) {
		sample.time_ns = scene->frames[i].time_ns;
		TRY(runtime_set_begin(set, &sample));
		TRY(read_frame(set, &snapshot, &scene->frames[i]));
	}
	return NULL;
}

struct error *fuzz_lua_memory(struct cursor input)
{
	CLEANUP(unmap_memory) uint8_t *memory = map_memory(input);
	struct scene *scene = (void *)memory;
	struct build build = { .common = { runtime_at(0),
					   .description.code_size = sizeof(scene->code) },
			       .arch = scene->flags & IS_ARM64 ? ARCH_ARM64 : ARCH_X86_64,
			       .code = scene->code,
			       .dispatch_offset = scene->dispatch_offset,
			       .traces_offset = scene->traces_offset,
			       .exit_start = scene->exit_start,
			       .exit_end = scene->exit_end };
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	CLEANUP(runtime_set_deinit) struct runtime_set set = { 0 };
	const struct mapping_event code = { (uintptr_t)scene->code, (uintptr_t)(scene + 1) };

	TRY(runtime_set_map(&set, &code, NULL, &build.common));
	built_ins_read(&build.built_ins, input);
	return read_scene(&set, scene, build.arch, &catalog);
}

struct error *fuzz_lua_file(struct cursor input)
{
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_of(input);
	OWNED(image_release) struct image *image = NULL;
	const struct runtime_build *found;
	const struct build *build;

	TRY(image_open(file.path, &image));
	TRY(runtime_find_builds(image, 0, &fuzz_notes, &found));
	if (!found)
		return NULL;
	build = container_of(found, struct build, common);
	fuzz_require(found->file_offset + found->description.code_size <= input.size);
	for (size_t id = 0; id < BUILT_IN_COUNT; id++)
		fuzz_require(memchr(build->built_ins.names[id], '\0', BUILT_IN_NAME_SIZE));
	return NULL;
}
