/* Walks of arm64 stacks whose addresses carry the signatures of pointer authentication. */
#include "runtimes/runtime.h"
#include "tests/support/unit.h"
#include "unwind/unwinder.h"

#define CODE UINT64_C(0x5500000000)
#define STACK UINT64_C(0x7ff0000000)
#define AFTER_CALL (CODE + 8)

/* What a failed AUTIASP leaves in an address. */
#define FAILURE_BIT BIT(53)

static const uint32_t words[] = {
	0xa9bf7bfd, /* stp x29, x30, [sp, -16]! */
	0xd63f0000, /* blr x0 */
	0xa8c17bfd, /* ldp x29, x30, [sp], 16 */
	0xd65f0bff, /* retaa */
};

static size_t read_words(struct code_source *source, uint64_t address, void *to, size_t size)
{
	memcpy(to, (const uint8_t *)words + (address - CODE), size);
	return size;
}

static const struct {
	uint64_t mask, program_counter;
	uint64_t leaf;
	uint32_t depth;
} walks[] = {
	{ 0, AFTER_CALL | FAILURE_BIT, AFTER_CALL, 2 },
	{ BIT(55) - BIT(39), AFTER_CALL | FAILURE_BIT, AFTER_CALL, 2 },
	/* An address that is in no mapping either way is kept, so that one can be looked for. */
	{ 0, STACK | FAILURE_BIT, STACK | FAILURE_BIT, 1 },
};

TEST_ROWS(a_program_counter_that_failed_authentication_is_in_the_caller, ARRAY_SIZE(walks))
{
	const uint64_t record[] = { 0, AFTER_CALL | UINT64_C(0x1234) << 40 };
	const struct snapshot snapshot = {
		ARCH_ARM64,
		BIT(ARM64_SP) | BIT(ARM64_PC),
		{ [ARM64_SP] = STACK, [ARM64_PC] = walks[row].program_counter },
		.range_count = 1,
		.ranges = { { STACK, (const uint8_t *)record, sizeof(record) } },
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
	unwinder_set_pointer_auth_mask(unwinder, walks[row].mask);
	assert_ok(unwinder_walk(unwinder, space, &snapshot, 8, &unwound));
	ck_assert_uint_eq(unwound.positions[0].address, walks[row].leaf);
	ck_assert_uint_eq(unwound.stack.depth, walks[row].depth);
	if (unwound.stack.depth > 1)
		ck_assert_uint_eq(unwound.positions[1].address, AFTER_CALL);
}
