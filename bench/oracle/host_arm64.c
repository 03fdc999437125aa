#include "bench/oracle/host.h"

#ifdef __aarch64__

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "bench/oracle/host_arm.h"

/* With no red zone, this is also the test of what perf copies. */
const struct host host = {
	.breakpoint = 0xd4200000,    /* brk #0 */
	.breakpoint_32 = 0xe120be70, /* bkpt, as ARM and as Thumb */
};

union registers {
	struct user_regs_struct wide;
	struct arm_registers narrow;
};

/* Returns their size, which tells the architecture; or 0. */
static size_t transfer_registers(int request, pid_t tid, union registers *registers)
{
	struct iovec buffer = { registers, sizeof(*registers) };

	return ptrace(request, tid, NT_PRSTATUS, &buffer) ? 0 : buffer.iov_len;
}

bool host_read_registers(pid_t tid, struct snapshot *snapshot)
{
	union registers registers;
	size_t size = transfer_registers(PTRACE_GETREGSET, tid, &registers);

	if (size == sizeof(registers.narrow))
		host_arm_fill(snapshot, &registers.narrow);
	if (size != sizeof(registers.wide))
		return size;
	snapshot->arch = ARCH_ARM64;
	snapshot->known_registers = BIT(ARCH_REGISTER_COUNT) - 1;
	memcpy(snapshot->registers, &registers, sizeof(snapshot->registers));
	return true;
}

bool host_set_program_counter(pid_t tid, uint64_t address)
{
	union registers registers;
	size_t size = transfer_registers(PTRACE_GETREGSET, tid, &registers);

	if (size == sizeof(registers.narrow))
		registers.narrow.words[ARM_PC] = address;
	else
		registers.wide.pc = address;
	return size && transfer_registers(PTRACE_SETREGSET, tid, &registers);
}

/* Bit 24, and some below 16, choose a form that authenticates its target. */
enum transfer host_classify(const struct snapshot *snapshot,
			    const uint8_t bytes[HOST_INSTRUCTION_BYTES])
{
	uint32_t word;

	if (snapshot->arch == ARCH_ARM)
		return host_arm_classify(snapshot, bytes);
	memcpy(&word, bytes, sizeof(word));
	if (word >> 26 == 0x25)
		return TRANSFER_CALL;
	switch (word >> 16 & ~0x100U) {
	case 0xd61f:
		return TRANSFER_INDIRECT_JUMP;
	case 0xd63f:
		return TRANSFER_CALL;
	case 0xd65f:
		return TRANSFER_RETURN;
	default:
		return TRANSFER_OTHER;
	}
}

void host_emulate_exclusive(pid_t tid, const struct snapshot *snapshot,
			    const uint8_t bytes[HOST_INSTRUCTION_BYTES],
			    struct host_exclusive *exclusive)
{
	if (snapshot->arch == ARCH_ARM)
		host_arm_emulate_exclusive(tid, snapshot, bytes, exclusive);
}

void host_describe_entry(const struct snapshot *snapshot, uint64_t *return_address, uint64_t *cfa)
{
	*return_address = snapshot->arch == ARCH_ARM ? snapshot->registers[ARM_LR] & ~ARM_THUMB_BIT
						     : snapshot->registers[ARM64_LR];
	*cfa = snapshot->registers[arch_registers(snapshot->arch)->stack_pointer];
}

#endif
