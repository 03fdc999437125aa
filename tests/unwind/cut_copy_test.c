/* Why a stack ends when its copy lacks a saved register, and not a return address. */
#include "runtimes/runtime.h"
#include "tests/support/unit.h"
#include "unwind/unwinder.h"

#define CODE UINT64_C(0x5500000000)
#define STACK UINT64_C(0x7ff0000000)
#define AFTER_CALL (CODE + 4)
#define LEAF (CODE + 16)

static const uint32_t words[] = {
	0xd63f0000, /* blr x0 */
	0x910003bf, /* mov sp, x29 */
	0xa8c17bfd, /* ldp x29, x30, [sp], 16 */
	0xd65f03c0, /* ret */
	0xf9400bfd, /* ldr x29, [sp, 16] */
	0x910083ff, /* add sp, sp, 32 */
	0xd65f03c0, /* ret */
};

static size_t read_words(struct code_source *source, uint64_t address, void *to, size_t size)
{
	memcpy(to, (const uint8_t *)words + (address - CODE), size);
	return size;
}

TEST(a_stack_is_truncated_if_a_saved_frame_pointer_was_not_copied)
{
	const uint8_t copy[16] = { 0 };
	const struct snapshot snapshot = {
		ARCH_ARM64,
		BIT(ARM64_LR) | BIT(ARM64_SP) | BIT(ARM64_PC),
		{ [ARM64_LR] = AFTER_CALL, [ARM64_SP] = STACK, [ARM64_PC] = LEAF },
		.live_bytes = 256,
		.range_count = 1,
		.ranges = { { STACK, copy, sizeof(copy) } },
	};
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	struct code_source source = { read_words };
	uint64_t tag = 0;
	OWNED(space_release) struct space *space = space_new(&tag);
	OWNED(unwinder_free)
	struct unwinder *unwinder = unwinder_new(&catalog, NULL, &source, runtime_extensions());
	const struct mapping mapping = { CODE, CODE + sizeof(words), .kind = FRAME_JIT,
					 .module = catalog_module(&catalog, "[anon]", NULL) };
	struct unwound unwound;

	assert_ok(space_map(&space, &mapping));
	assert_ok(unwinder_walk(unwinder, space, &snapshot, 8, &unwound));
	ck_assert_uint_eq(unwound.stack.depth, 2);
	ck_assert_int_eq(unwound.stack.end, STACK_TRUNCATED);
	ck_assert_uint_eq(unwound.stack.needed_bytes, 256);
}
