#include "pipeline/track/tracker.h"
#include "tests/support/unit.h"

#define PID 7
#define OLD_CODE 0x1000
#define NEW_CODE 0x9000

static void map_code(struct stage *track, uint64_t start)
{
	struct event event = { EVENT_MAPPING, PID, PID,
			       .mapping = { start, start + 0x1000, .path = "/bin/sh" } };

	ck_assert_ptr_null(stage_take(track, &event));
}

/* Whether a sample in the kernel, whose user registers point to @address, keeps its user stack. */
static bool keeps_stack(struct stage *track, uint64_t address)
{
	struct snapshot snapshot = { .arch = ARCH_X86_64 };
	const uint64_t kernel_chain[] = { 0xffffffff81000000 };
	struct event event = {
		EVENT_SAMPLE, PID, PID,
		.sample = { .snapshot = &snapshot, .kernel_chain = kernel_chain, .kernel_depth = 1 }
	};

	snapshot.registers[arch_registers(ARCH_X86_64)->program_counter] = address;
	ck_assert_ptr_null(stage_take(track, &event));
	ck_assert(event.sample.snapshot || event.sample.user_chain_end == STACK_KERNEL_ONLY);
	return event.sample.snapshot;
}

TEST(live_sample_within_an_exec_has_no_frame_of_the_old_program)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	const struct pipeline_options options = { .is_live = true };
	OWNED(stage_free) struct stage *track = &tracker_new(&options, &catalog, NULL)->stage;

	map_code(track, OLD_CODE);
	ck_assert(keeps_stack(track, OLD_CODE));
	ck_assert_ptr_null(
		stage_take(track, &(struct event){ EVENT_EXEC, PID, PID, .comm = "sh" }));
	map_code(track, NEW_CODE);
	ck_assert(!keeps_stack(track, OLD_CODE));
	ck_assert(keeps_stack(track, NEW_CODE));
}
