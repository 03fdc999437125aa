#include "core/snapshot.h"
#include "tests/support/unit.h"

/* Eight bytes of one page, a missing page, and eight bytes of a third; then another stack. */
static const uint8_t stack[8 + SNAPSHOT_PAGE_SIZE + 8] = { 1, 2, [8 + SNAPSHOT_PAGE_SIZE] = 3 };
static const uint8_t missing[] = { 0, 1, 0 };
static const uint8_t other_stack[] = { 4, 0 };
static const struct snapshot snapshot = {
	.range_count = 2,
	.ranges = { { 0x1ff8, stack, sizeof(stack), missing }, { 0x9000, other_stack, 2 } },
};

static const struct {
	uint64_t address;
	size_t size;
	enum snapshot_result result;
	uint64_t value;
} reads[] = {
	{ 0x1ff8, 8, SNAPSHOT_READ, 0x0201 }, { 0x3000, 8, SNAPSHOT_READ, 3 },
	{ 0x9000, 2, SNAPSHOT_READ, 4 },      { 0x1ff9, 8, SNAPSHOT_MISSING },
	{ 0x2fff, 8, SNAPSHOT_MISSING },      { 0x1ff7, 8, SNAPSHOT_OUTSIDE },
	{ 0x3001, 8, SNAPSHOT_OUTSIDE },      { UINT64_MAX, 8, SNAPSHOT_OUTSIDE },
};

TEST_ROWS(read_tells_missing_pages_from_the_end_of_the_copy, ARRAY_SIZE(reads))
{
	uint64_t value;

	ck_assert_int_eq(snapshot_read(&snapshot, reads[row].address, reads[row].size, &value),
			 reads[row].result);
	ck_assert_uint_eq(value, reads[row].value);
}

TEST(range_counts_each_page_that_it_touches)
{
	ck_assert_uint_eq(snapshot_range_pages(&snapshot.ranges[0]), 3);
	ck_assert_uint_eq(snapshot_range_pages(&snapshot.ranges[1]), 1);
}

/* Each register holds its number as a recording has it, under bits that 32-bit code cannot see. */
static struct snapshot narrowed(enum arch arch)
{
	struct snapshot result = { arch, BIT(ARCH_REGISTER_COUNT) - 1 };

	for (unsigned i = 0; i < ARCH_REGISTER_COUNT; i++)
		result.registers[i] = BIT(40) | i;
	snapshot_narrow_registers(&result);
	return result;
}

TEST(registers_of_32_bit_code_come_from_those_of_its_kernel)
{
	const struct snapshot x86 = narrowed(ARCH_X86), arm = narrowed(ARCH_ARM);
	const uint64_t in_x86[] = { 0, 2, 1, 3, 7, 6, 4, 5, 16 };
	const uint64_t in_arm[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 31, 14, 32 };

	ck_assert_uint_eq(x86.known_registers, 0x1ff);
	ck_assert_mem_eq(x86.registers, in_x86, sizeof(in_x86));
	ck_assert_uint_eq(arm.known_registers, 0xffff);
	ck_assert_mem_eq(arm.registers, in_arm, sizeof(in_arm));
}
