/* The 32-bit programs that an arm64 host runs. host_arm64.c passes them on to these. */
#pragma once

#include "bench/oracle/host.h"

/* What ptrace gives: r0 to r15, the status register CPSR, and one more. */
struct arm_registers {
	uint32_t words[18];
};

/* The snapshot does not tell the unwinder whether the code is Thumb, as perf events do not. */
void host_arm_fill(struct snapshot *snapshot, const struct arm_registers *registers);
enum transfer host_arm_classify(const struct snapshot *snapshot, const uint8_t *bytes);
void host_arm_emulate_exclusive(pid_t tid, const struct snapshot *snapshot, const uint8_t *bytes,
				struct host_exclusive *exclusive);
