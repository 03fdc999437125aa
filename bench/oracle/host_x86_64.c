#include "bench/oracle/host.h"

#ifdef __x86_64__

#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#define USER32_CS 0x23

const struct host host = {
	.call_pushes = true,
	.red_zone_bytes = 128,
	.breakpoint = 0xcc, /* int3 */
	.breakpoint_32 = 0xcc,
};

static void fill(struct snapshot *snapshot, const struct user_regs_struct *r)
{
	const uint64_t values[] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
				    r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
				    r->r12, r->r13, r->r14, r->r15, r->rip };

	snapshot->arch = r->cs == USER32_CS ? ARCH_X86 : ARCH_X86_64;
	snapshot->known_registers = BIT(ARRAY_SIZE(values)) - 1;
	memcpy(snapshot->registers, values, sizeof(values));
	snapshot_narrow_registers(snapshot);
}

bool host_read_registers(pid_t tid, struct snapshot *snapshot)
{
	struct user_regs_struct registers;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) < 0)
		return false;
	fill(snapshot, &registers);
	return true;
}

bool host_set_program_counter(pid_t tid, uint64_t address)
{
	return ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rip), address) == 0;
}

static bool is_prefix(enum arch arch, uint8_t byte)
{
	static const uint8_t legacy[] = {
		0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3
	};

	return (arch == ARCH_X86_64 && (byte & 0xf0) == 0x40) ||
	       memchr(legacy, byte, sizeof(legacy));
}

/* The ends of retpolines: mov %REGISTER, (%rsp) or lea 8(%rsp), %rsp; and then ret. */
static bool undoes_call(const uint8_t bytes[HOST_INSTRUCTION_BYTES])
{
	const uint8_t any_register[] = { bytes[0] & ~0x04, bytes[1], bytes[2] & ~0x38, bytes[3],
					 bytes[4] };

	return memcmp(any_register, "\x48\x89\x04\x24\xc3", 5) == 0 ||
	       memcmp(bytes, "\x48\x8d\x64\x24\x08\xc3", 6) == 0;
}

enum transfer host_classify(const struct snapshot *snapshot,
			    const uint8_t bytes[HOST_INSTRUCTION_BYTES])
{
	size_t at = 0;
	unsigned extension;

	if (undoes_call(bytes))
		return TRANSFER_UNDO_CALL;
	/* A call of the next instruction only pushes its address. */
	if (memcmp(bytes, "\xe8\0\0\0\0", 5) == 0)
		return TRANSFER_OTHER;
	while (at < HOST_INSTRUCTION_BYTES - 2 && is_prefix(snapshot->arch, bytes[at]))
		at++;
	extension = bytes[at + 1] >> 3 & 7;
	if (bytes[at] == 0xe8 || (bytes[at] == 0xff && extension == 2))
		return TRANSFER_CALL;
	if (bytes[at] == 0xc2 || bytes[at] == 0xc3)
		return TRANSFER_RETURN;
	return bytes[at] == 0xff && extension == 4 ? TRANSFER_INDIRECT_JUMP : TRANSFER_OTHER;
}

void host_emulate_exclusive(pid_t tid, const struct snapshot *snapshot,
			    const uint8_t bytes[HOST_INSTRUCTION_BYTES],
			    struct host_exclusive *exclusive)
{
}

void host_describe_entry(const struct snapshot *snapshot, uint64_t *return_address, uint64_t *cfa)
{
	uint64_t sp = snapshot->registers[arch_registers(snapshot->arch)->stack_pointer];

	snapshot_read(snapshot, sp, arch_word_size(snapshot->arch), return_address);
	*cfa = sp + arch_word_size(snapshot->arch);
}

#endif
