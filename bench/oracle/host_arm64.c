#include "bench/oracle/host.h"

#ifdef __aarch64__

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

/* With no red zone, this is also the test of what perf copies. */
const struct host host = { .breakpoint = 0xd4200000 /* brk #0 */ };

static bool transfer_registers(int request, pid_t tid, struct user_regs_struct *registers)
{
	struct iovec buffer = { registers, sizeof(*registers) };

	return ptrace(request, tid, NT_PRSTATUS, &buffer) == 0;
}

bool host_read_registers(pid_t tid, struct snapshot *snapshot)
{
	struct user_regs_struct registers;

	if (!transfer_registers(PTRACE_GETREGSET, tid, &registers))
		return false;
	snapshot->arch = ARCH_ARM64;
	snapshot->known_registers = BIT(ARCH_REGISTER_COUNT) - 1;
	memcpy(snapshot->registers, &registers, sizeof(snapshot->registers));
	return true;
}

bool host_set_program_counter(pid_t tid, uint64_t address)
{
	struct user_regs_struct registers;

	if (!transfer_registers(PTRACE_GETREGSET, tid, &registers))
		return false;
	registers.pc = address;
	return transfer_registers(PTRACE_SETREGSET, tid, &registers);
}

/* Bit 24, and some below 16, choose a form that authenticates its target. */
enum transfer host_classify(const struct snapshot *snapshot,
			    const uint8_t bytes[HOST_INSTRUCTION_BYTES])
{
	uint32_t word;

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

void host_describe_entry(const struct snapshot *snapshot, uint64_t *return_address, uint64_t *cfa)
{
	*return_address = snapshot->registers[ARM64_LR];
	*cfa = snapshot->registers[ARM64_SP];
}

#endif
