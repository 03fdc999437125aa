/* Fuzz targets for the unwinder and its parts. The first byte of an input holds flags. */
#include "runtimes/runtime.h"
#include "tests/fuzz/targets.h"
#include "unwind/analysis/analysis.h"
#include "unwind/arm/exidx.h"
#include "unwind/cfi.h"
#include "unwind/frame_state.h"
#include "unwind/sources.h"
#include "unwind/unwinder.h"

#define CODE_START 0x10000
#define STACK_START 0x7f00
#define MAX_WORDS UINT8_MAX
#define MAX_DEPTH 64
#define POSITION_COUNT 8

enum flag {
	IS_ARM64 = 1 << 0,
	HIDES_CFI = 1 << 1,
	LACKS_PAGE = 1 << 2,
	IS_SIGNED = 1 << 3,
	KNOWS_LITTLE = 1 << 4,
};

/* The rest of an input, as generated code or as its .eh_frame. */
struct memory {
	struct code_source source;
	struct cursor bytes;
};

struct moment {
	struct snapshot snapshot;
	uint64_t words[MAX_WORDS];
	uint8_t missing[2];
};

static const struct abi *abi_in(uint8_t flags)
{
	return abi_of(flags & IS_ARM64 ? ARCH_ARM64 : ARCH_X86_64);
}

static size_t read_code(struct code_source *source, uint64_t address, void *to, size_t size)
{
	struct cursor bytes = container_of(source, struct memory, source)->bytes;

	cursor_seek(&bytes, address - CODE_START);
	size = MIN(size, cursor_left(&bytes));
	cursor_copy(&bytes, to, size);
	return size;
}

static bool find_eh_frame(struct code_source *source, uint64_t address, struct eh_frame *found)
{
	const struct cursor *bytes = &container_of(source, struct memory, source)->bytes;

	*found = (struct eh_frame){ bytes->bytes, bytes->size };
	return true;
}

static struct memory take_memory(struct cursor *input)
{
	return (struct memory){ { read_code }, cursor_slice(input, cursor_left(input)) };
}

/* Two bytes, which mostly make an address that leads somewhere. */
static uint64_t take_word(struct cursor *input)
{
	uint16_t code = cursor_u16(input), value = code / 4;

	switch (code % 4) {
	case 0:
		return CODE_START + value;
	case 1:
		return STACK_START + value % (MAX_WORDS * sizeof(uint64_t));
	case 2:
		return (int8_t)value;
	default:
		return cursor_u64(input);
	}
}

/* A word for each register, a count, and so many words of stack. */
static void take_moment(struct cursor *input, uint8_t flags, struct moment *moment)
{
	const struct abi *abi = abi_in(flags);
	struct snapshot *snapshot = &moment->snapshot;
	uint8_t count;

	*moment = (struct moment){ .missing[1] = flags & LACKS_PAGE };
	snapshot->arch = abi->arch;
	snapshot->known_registers = flags & KNOWS_LITTLE
					    ? BIT(abi->program_counter) | BIT(abi->stack_pointer)
					    : BIT(abi->register_count) - 1;
	for (unsigned i = 0; i < abi->register_count; i++)
		snapshot->registers[i] = take_word(input);
	count = cursor_u8(input);
	for (unsigned i = 0; i < count; i++)
		moment->words[i] = take_word(input);
	snapshot->range_count = 1;
	snapshot->ranges[0] = (struct snapshot_range){ STACK_START, (uint8_t *)moment->words,
						       count * sizeof(uint64_t), moment->missing };
}

/* Flags, a moment, and an .eh_frame, whose rules and expressions are run. */
struct error *fuzz_expression(struct cursor input)
{
	uint8_t flags = cursor_u8(&input);
	CLEANUP(rule_cache_deinit) struct rule_cache cache = { 0 };
	struct frame_state state, caller;
	struct memory memory;
	struct moment moment;

	take_moment(&input, flags, &moment);
	memory = take_memory(&input);
	memory.source.find_eh_frame = find_eh_frame;
	frame_state_init(&state, abi_in(flags), &moment.snapshot, UINT64_MAX);
	for (uint64_t offset = 0; offset <= 8; offset += 8) {
		const struct location at = { state.abi, .cache = &cache,
					     .code.source = &memory.source,
					     .address = CODE_START + offset };
		struct rule rule;
		bool found;

		TRY(cfi_find(&at, &rule, &found));
		if (found && !rule.is_root)
			rule_apply(&state, &rule, &caller);
	}
	return NULL;
}

/* Flags, a few positions, and code. */
struct error *fuzz_analysis(struct cursor input)
{
	const struct abi *abi = abi_in(cursor_u8(&input));
	struct cursor positions = cursor_slice(&input, POSITION_COUNT * sizeof(uint16_t));
	struct memory memory = take_memory(&input);
	const struct code code = { NULL, &memory.source, CODE_START,
				   CODE_START + memory.bytes.size };
	const struct unwind_extensions extensions = runtime_extensions();
	CLEANUP(rule_cache_deinit) struct rule_cache cache = { 0 };

	while (memory.bytes.size && cursor_left(&positions)) {
		uint16_t number = cursor_u16(&positions);
		const struct location at = { abi,
					     &extensions,
					     &cache,
					     code,
					     CODE_START + number / 2 % memory.bytes.size,
					     number % 2 };
		struct rule rule;
		bool found;

		TRY(analysis_derive(&at, CERTAINTY_GUESSED, &rule, &found));
		fuzz_require(!found || rule.saved_count <= abi->register_count);
	}
	return NULL;
}

/* A few positions, and a file of 32-bit ARM code. The positions also serve as opcodes. */
struct error *fuzz_exidx(struct cursor input)
{
	struct cursor positions = cursor_slice(&input, POSITION_COUNT * sizeof(uint16_t));
	const struct unwind_extensions extensions = runtime_extensions();
	OWNED(image_release) struct image *image = NULL;
	const size_t size = cursor_left(&input);
	struct location at = { &abi_arm, &extensions };
	struct rule compiled;
	void *copy;

	fuzz_require(!arm_exidx_compile(positions, &compiled) || compiled.saved_count <= ARM_PC);
	TRY_ALLOC(copy = malloc(size + 1));
	cursor_copy(&input, copy, size);
	TRY(image_from_memory(copy, size, "[fuzz]", &image));
	TRY(rule_cache_of(image, &at.cache));
	at.code = (struct code){ image, .end = size };
	while (cursor_left(&positions)) {
		uint16_t number = cursor_u16(&positions);
		const struct rule *rule;

		at.address = number / 2 % size;
		at.is_return = number % 2;
		if (!at.is_return)
			TRY(abi_arm.add_mode(&at.code, &at.address));
		TRY(sources_find_next(&at, FOUND_IN_REGISTERS, &rule));
		fuzz_require(rule->saved_count <= abi_arm.register_count);
	}
	return NULL;
}

/* Flags, a moment, and what is mapped: an ELF file, or else generated code. */
struct error *fuzz_unwinder(struct cursor input)
{
	uint8_t flags = cursor_u8(&input);
	uint64_t last_tag = 0;
	struct memory memory;
	struct moment moment;
	const struct search_paths search = { .notes = &fuzz_notes };
	OWNED(store_free) struct store *store = store_new(&search);
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	OWNED(image_release) struct image *image = NULL;
	OWNED(space_release) struct space *space = space_new(&last_tag);
	OWNED(unwinder_free)
	struct unwinder *unwinder =
		unwinder_new(&catalog, store, &memory.source, runtime_extensions());
	const struct module *module = catalog_module(&catalog, "[fuzz]", NULL);
	struct unwound result;
	void *copy;

	take_moment(&input, flags, &moment);
	memory = take_memory(&input);
	TRY_ALLOC(store && space && unwinder && module);
	if (!memory.bytes.size)
		return NULL;
	TRY_ALLOC(copy = malloc(memory.bytes.size));
	memcpy(copy, memory.bytes.bytes, memory.bytes.size);
	error_free(image_from_memory(copy, memory.bytes.size, module->path, &image));
	TRY(space_map(&space, &(struct mapping){ CODE_START, CODE_START + memory.bytes.size,
						 .kind = image ? FRAME_USER : FRAME_JIT,
						 .module = module, .image = image }));
	if (flags & HIDES_CFI)
		unwinder_hide_cfi(unwinder);
	if (flags & IS_SIGNED)
		unwinder_set_pointer_auth_mask(unwinder, UINT64_C(0x7f) << 48);

	TRY(unwinder_walk(unwinder, space, &moment.snapshot, MAX_DEPTH, &result));
	fuzz_require(result.stack.depth >= 1 && result.stack.depth <= MAX_DEPTH);
	return unwinder_check_chain(unwinder, space,
				    &(struct address_chain){ moment.snapshot.arch, moment.words,
							     MAX_DEPTH, STACK_ROOT,
							     moment.snapshot.registers[ARM64_LR] },
				    &result);
}
