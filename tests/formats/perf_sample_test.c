#include "formats/perf_sample.h"
#include "tests/support/unit.h"

#define HEADER(misc) (PERF_RECORD_SAMPLE | (uint64_t)(misc) << 32)
#define KERNEL_ADDRESS UINT64_C(0xffffffff81000010)

static const struct perf_event_attr everything = {
	.sample_type = (PERF_SAMPLE_CGROUP << 1) - 1 - PERF_SAMPLE_AUX,
	.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED,
	.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX,
	.sample_regs_user = BIT(1) | BIT(7) | BIT(8) | BIT(9) | BIT(17), /* bx, sp, ip, flags, r9 */
	.sample_regs_intr = 3,
};

/* clang-format off */
static const uint64_t full_record[] = {
	HEADER(PERF_RECORD_MISC_KERNEL),
	5, KERNEL_ADDRESS, 10 | UINT64_C(11) << 32, 1000,	/* identifier, ip, ids, time */
	0, 5, 0, 3, 250,					/* addr, id, stream, cpu, period */
	2, 0, 70, 5, 80, 6,					/* a group's counters */
	5, PERF_CONTEXT_KERNEL, KERNEL_ADDRESS, PERF_CONTEXT_USER, 0x400, 0x500,
	4 | UINT64_C(0x64636261) << 32,				/* raw */
	1, 0, 0, 0, 0,						/* a branch */
	PERF_SAMPLE_REGS_ABI_64, 0xb, 0x7000, 0x400, 0xf, 0x9,
	16, 0x500, 0, 8,					/* a stack that half fills its room */
	0, 0, 0,						/* weight, data source, transaction */
	PERF_SAMPLE_REGS_ABI_64, 0, 0,
	0, 42,							/* physical address, cgroup */
};
/* clang-format on */

TEST(perf_sample_has_every_field)
{
	struct perf_sample decoded;
	const struct sample *sample = &decoded.event.sample;
	struct perf_counter counter;
	uint64_t word;

	ck_assert(perf_sample_decode(cursor_over(full_record, sizeof(full_record)), &everything,
				     ARCH_X86_64, &decoded));
	ck_assert(decoded.event.pid == 10 && decoded.event.tid == 11);
	ck_assert(decoded.event.time_ns == 1000 && sample->cpu == 3 && sample->period == 250);
	ck_assert(decoded.id == 5 && decoded.cgroup_id == 42);
	ck_assert(sample->kernel_depth == 1 && sample->kernel_chain[0] == KERNEL_ADDRESS);
	ck_assert(sample->user_depth == 2 && sample->user_chain[1] == 0x500);
	ck_assert_uint_eq(sample->payload_size, 4);
	ck_assert_mem_eq(sample->payload, "abcd", 4);
	ck_assert_uint_eq(sample->snapshot->known_registers,
			  BIT(X86_64_RBX) | BIT(X86_64_RSP) | BIT(X86_64_RIP) | BIT(X86_64_R9));
	ck_assert_uint_eq(sample->snapshot->registers[X86_64_RBX], 0xb);
	ck_assert_uint_eq(sample->snapshot->registers[X86_64_R9], 0x9);
	ck_assert(snapshot_read(sample->snapshot, 0x7000, 8, &word) == SNAPSHOT_READ &&
		  word == 0x500);
	ck_assert(snapshot_read(sample->snapshot, 0x7008, 8, &word) == SNAPSHOT_OUTSIDE);
	ck_assert(perf_sample_next_counter(&decoded, &everything, &counter) && counter.value == 70);
	ck_assert(perf_sample_next_counter(&decoded, &everything, &counter) && counter.id == 6);
	ck_assert(!perf_sample_next_counter(&decoded, &everything, &counter));
}

TEST(perf_sample_that_is_cut_short_is_refused)
{
	struct perf_sample decoded;

	for (size_t size = 0; size < sizeof(full_record); size++)
		ck_assert(!perf_sample_decode(cursor_over(full_record, size), &everything,
					      ARCH_X86_64, &decoded));
}

TEST(perf_sample_of_arm64_has_all_its_registers)
{
	const struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = perf_sample_register_mask(ARCH_ARM64),
	};
	uint64_t record[2 + 33 + 1] = { HEADER(PERF_RECORD_MISC_USER), PERF_SAMPLE_REGS_ABI_64 };
	struct perf_sample decoded;

	for (unsigned i = 0; i < 33; i++)
		record[2 + i] = 100 + i;
	ck_assert(perf_sample_decode(cursor_over(record, sizeof(record)), &attr, ARCH_ARM64,
				     &decoded));
	ck_assert_uint_eq(decoded.snapshot.registers[ARM64_LR], 130);
	ck_assert_uint_eq(decoded.snapshot.registers[ARM64_PC], 132);
	ck_assert_uint_eq(decoded.snapshot.ranges[0].address, 131);
}

TEST(perf_sample_within_the_exec_of_a_32_bit_program_keeps_its_64_bit_registers)
{
	const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_REGS_USER,
					      .sample_regs_user = BIT(ARM64_PC) };
	uint64_t record[] = { HEADER(PERF_RECORD_MISC_KERNEL), PERF_SAMPLE_REGS_ABI_32,
			      0x7100002000 };
	struct perf_sample decoded;

	ck_assert(perf_sample_decode(cursor_over(record, sizeof(record)), &attr, ARCH_ARM64,
				     &decoded));
	ck_assert_int_eq(decoded.snapshot.arch, ARCH_ARM64);
	ck_assert_uint_eq(snapshot_pc(&decoded.snapshot), 0x7100002000);
	record[2] = 0x2000;
	ck_assert(perf_sample_decode(cursor_over(record, sizeof(record)), &attr, ARCH_ARM64,
				     &decoded));
	ck_assert_int_eq(decoded.snapshot.arch, ARCH_ARM);
}

TEST(perf_sample_of_a_kernel_thread_has_no_user_stack)
{
	const struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
	};
	const uint64_t record[] = { HEADER(PERF_RECORD_MISC_KERNEL), KERNEL_ADDRESS, 0, 0 };
	struct perf_sample decoded;
	const struct sample *sample = &decoded.event.sample;

	ck_assert(perf_sample_decode(cursor_over(record, sizeof(record)), &attr, ARCH_X86_64,
				     &decoded));
	ck_assert(!sample->snapshot && sample->user_chain_end == STACK_KERNEL_ONLY);
	ck_assert(sample->kernel_depth == 1 && sample->kernel_chain[0] == KERNEL_ADDRESS);
}
