#include <unistd.h>

#include "sampler/ptrace/memory.h"
#include "tests/support/unit.h"

/* A snapshot that was decoded from a record has whatever bytes were there in its unused ranges. */
TEST(unused_range_of_a_snapshot_is_never_read)
{
	volatile uint64_t on_stack = 0x1122334455667788;
	const struct thread_landmarks landmarks = { .goroutine_slot = 4096 };
	struct snapshot snapshot = { .arch = ARCH_X86_64, .ranges = { { .size = UINT32_MAX } } };
	CLEANUP(memory_deinit) struct memory memory = { .max_bytes = sizeof(on_stack) };
	uint64_t copied;

	snapshot.registers[arch_registers(snapshot.arch)->stack_pointer] = (uintptr_t)&on_stack;
	assert_ok(memory_copy_stacks(&memory, getpid(), &landmarks, &snapshot));
	ck_assert_uint_eq(snapshot.ranges[0].size, sizeof(copied));
	memcpy(&copied, snapshot.ranges[0].bytes, sizeof(copied));
	ck_assert_uint_eq(copied, on_stack);
}
