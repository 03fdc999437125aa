/* The fuzz target for a HotSpot's memory: its tables, code cache, methods and a thread's stack. */
#include "modules/space.h"
#include "runtimes/hotspot/build.h"
#include "runtimes/runtime_set.h"
#include "tests/fuzz/targets.h"
#include "unwind/abi.h"

#define MEMORY_START 0x100000
#define NATIVE_START 0x1000
#define NATIVE_END 0x2000

/* Enough for all that is cached to be read again. */
#define SAMPLE_COUNT 2
#define SAMPLE_INTERVAL_NS (2 * NS_PER_S)

/* An input is the memory at MEMORY_START, and begins with this. */
struct scene {
	uint8_t is_arm64, is_return, hides_java;
	uint64_t exports[HOTSPOT_EXPORT_COUNT];
	uint64_t stub_list;
	uint64_t registers[ARCH_REGISTER_COUNT];
	uint64_t stack[128];
};

static struct hotspot_build make_build(const struct scene *scene)
{
	struct hotspot_build build = { .arch = scene->is_arm64 ? ARCH_ARM64 : ARCH_X86_64,
				       .stub_list = offsetof(struct scene, stub_list) };
	extern const struct runtime hotspot_runtime;

	build.common.runtime = &hotspot_runtime;
	for (size_t i = 0; i < HOTSPOT_EXPORT_COUNT; i++)
		build.exports[i] = offsetof(struct scene, exports) + i * sizeof(uint64_t);
	return build;
}

static struct error *analyse(const struct hook_frame *frame, const struct rule **rule)
{
	*rule = frame->rule;
	return NULL;
}

static struct error *take_sample(struct runtime_set *set, const struct runtime_sample *sample,
				 const struct scene *scene)
{
	const struct abi *abi = abi_of(sample->snapshot->arch);
	struct frame generated = { .kind = FRAME_JIT, .is_return = scene->is_return % 2 };
	const struct frame_position position = { scene->registers[abi->program_counter],
						 scene->registers[abi->stack_pointer] };
	const struct hook_frame frame = {
		.frame = &generated,
		.address = position.address,
		.known_registers = UINT64_MAX,
		.registers = scene->registers,
		.rule = abi->entry_rule,
		.analyse = analyse,
	};
	struct unwound unwound = { { (struct frame *[]){ &generated }, 1 }, &position };
	CLEANUP(vector_deinit) frame_list frames = { 0 };
	struct frame_layout layout = { 0 };
	enum hook_answer answer;

	TRY(runtime_set_begin(set, sample));
	answer = set->hook.find_layout(&set->hook, &frame, 0, &layout);
	TRY(runtime_set_expand(set, sample->hidden_languages, &unwound, &frames));
	vector_for_each(each, &frames) {
		if (*each != &generated)
			fuzz_touch((*each)->symbol->name);
	}
	if (answer != HOOK_PROPOSES)
		return error_new(0, "the frame has no caller");
	return frames.count > 1 ? NULL : error_new(0, "there are no Java frames");
}

struct error *fuzz_hotspot(struct cursor input)
{
	const struct mapping native = { NATIVE_START, NATIVE_END, .kind = FRAME_USER };
	CLEANUP(runtime_memory_deinit) struct runtime_memory memory = { 0 };
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	uint64_t last_tag = 0;
	OWNED(space_release) struct space *space = space_new(&last_tag);
	struct snapshot snapshot = { .range_count = 1 };
	struct event event = { EVENT_SAMPLE };
	struct runtime_sample sample = {
		.snapshot = &snapshot, .memory = &memory, .catalog = &catalog, .event = &event
	};
	struct hotspot_build build;
	struct scene scene;
	CLEANUP(runtime_set_deinit) struct runtime_set set = { 0 };

	TRY_ALLOC(space &&
		  vector_push(&memory.logged,
			      ((struct logged_read){ MEMORY_START, input.size, input.bytes })));
	TRY(space_map(&space, &native));
	event.sample.space = space;
	cursor_copy(&input, &scene, sizeof(scene));
	build = make_build(&scene);
	snapshot.arch = build.arch;
	snapshot.ranges[0] =
		(struct snapshot_range){ MEMORY_START + offsetof(struct scene, stack),
					 (const uint8_t *)scene.stack, sizeof(scene.stack) };
	sample.hidden_languages = scene.hides_java % 2 ? BIT(LANGUAGE_JAVA) : 0;
	TRY(runtime_set_map(&set, &(struct mapping_event){ MEMORY_START, MEMORY_START + 1 }, NULL,
			    &build.common));
	for (unsigned i = 0; i < SAMPLE_COUNT; i++) {
		sample.time_ns += SAMPLE_INTERVAL_NS;
		TRY(take_sample(&set, &sample, &scene));
	}
	return NULL;
}
