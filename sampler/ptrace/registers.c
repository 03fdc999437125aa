/* The layouts are each architecture's user_regs_struct. Their sizes tell them apart. */
#include "sampler/ptrace/registers.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "core/cleanup.h"
#include "core/text_file.h"
#include "modules/file.h"

union register_set {
	uint64_t words[34];
	uint32_t halves[18];
};

#define X86_64_SET_SIZE (27 * sizeof(uint64_t))
#define ARM64_SET_SIZE (34 * sizeof(uint64_t))
#define X86_SET_SIZE (17 * sizeof(uint32_t))
#define ARM_SET_SIZE (18 * sizeof(uint32_t))

#define ARM_CPSR 16
#define ARM_CPSR_THUMB 0x20

/* Returns the set's size, or 0. */
static size_t read_set(uint32_t tid, uintptr_t type, union register_set *set)
{
	struct iovec vector = { set, sizeof(*set) };

	return ptrace(PTRACE_GETREGSET, tid, type, &vector) ? 0 : vector.iov_len;
}

static void take_x86_64(const union register_set *set, struct snapshot *snapshot,
			struct thread_landmarks *landmarks)
{
	static const uint8_t positions[X86_64_RIP + 1] = { 10, 12, 11, 5, 13, 14, 4, 19, 9,
							   8,  7,  6,  3, 2,  1,  0, 16 };

	snapshot->arch = ARCH_X86_64;
	snapshot->known_registers = BIT(ARRAY_SIZE(positions)) - 1;
	for (size_t i = 0; i < ARRAY_SIZE(positions); i++)
		snapshot->registers[i] = set->words[positions[i]];
	landmarks->thread_pointer = set->words[21];
}

static void take_arm64(uint32_t tid, const union register_set *set, struct snapshot *snapshot,
		       struct thread_landmarks *landmarks)
{
	union register_set other;

	snapshot->arch = ARCH_ARM64;
	snapshot->known_registers = BIT(ARM64_PC + 1) - 1;
	memcpy(snapshot->registers, set->words, (ARM64_PC + 1) * sizeof(uint64_t));
	if (read_set(tid, NT_ARM_TLS, &other))
		landmarks->thread_pointer = other.words[0];
	if (read_set(tid, NT_ARM_PAC_MASK, &other))
		landmarks->pointer_auth_mask = other.words[1];
}

/* The C libraries keep the thread pointer as the base of the first struct user_desc. */
static void take_x86(uint32_t tid, const union register_set *set, struct snapshot *snapshot,
		     struct thread_landmarks *landmarks)
{
	static const uint8_t positions[X86_EIP + 1] = { 6, 1, 2, 0, 15, 5, 3, 4, 12 };
	union register_set segments;

	snapshot->arch = ARCH_X86;
	snapshot->known_registers = BIT(ARRAY_SIZE(positions)) - 1;
	for (size_t i = 0; i < ARRAY_SIZE(positions); i++)
		snapshot->registers[i] = set->halves[positions[i]];
	if (read_set(tid, NT_386_TLS, &segments))
		landmarks->thread_pointer = segments.halves[1];
}

static void take_arm(uint32_t tid, const union register_set *set, struct snapshot *snapshot,
		     struct thread_landmarks *landmarks)
{
	union register_set other;

	snapshot->arch = ARCH_ARM;
	snapshot->known_registers = BIT(ARM_PC + 1) - 1;
	for (size_t i = 0; i <= ARM_PC; i++)
		snapshot->registers[i] = set->halves[i];
	if (set->halves[ARM_CPSR] & ARM_CPSR_THUMB)
		snapshot->registers[ARM_PC] |= ARM_THUMB_BIT;
	if (read_set(tid, NT_ARM_TLS, &other))
		landmarks->thread_pointer = other.halves[0];
}

static void take_two(struct snapshot *snapshot, enum arch arch, uint64_t pc, uint64_t sp)
{
	const struct arch_registers *names = arch_registers(arch);

	snapshot->arch = arch;
	snapshot->known_registers = BIT(names->program_counter) | BIT(names->stack_pointer);
	snapshot->registers[names->program_counter] = pc;
	snapshot->registers[names->stack_pointer] = sp;
}

void registers_find_landmarks(const struct snapshot *snapshot, struct thread_landmarks *landmarks)
{
	if (snapshot->arch == ARCH_X86_64) {
		landmarks->frame_pointer = snapshot->registers[X86_64_RBP];
		landmarks->goroutine_register = snapshot->registers[X86_64_R14];
		landmarks->goroutine_slot = landmarks->thread_pointer - sizeof(uint64_t);
		landmarks->red_zone = 128;
		landmarks->ucontext_sp = 160;
	} else if (snapshot->arch == ARCH_ARM64) {
		landmarks->frame_pointer = snapshot->registers[ARM64_FP];
		landmarks->goroutine_register = snapshot->registers[28];
		landmarks->ucontext_sp = 432;
	}
}

bool registers_read(uint32_t tid, struct snapshot *snapshot, struct thread_landmarks *landmarks)
{
	union register_set set;

	switch (read_set(tid, NT_PRSTATUS, &set)) {
	case X86_64_SET_SIZE:
		take_x86_64(&set, snapshot, landmarks);
		break;
	case ARM64_SET_SIZE:
		take_arm64(tid, &set, snapshot, landmarks);
		break;
	case X86_SET_SIZE:
		take_x86(tid, &set, snapshot, landmarks);
		break;
	case ARM_SET_SIZE:
		take_arm(tid, &set, snapshot, landmarks);
		break;
	default:
		return false;
	}
	registers_find_landmarks(snapshot, landmarks);
	return true;
}

static enum arch arch_of_program(uint32_t tid)
{
	uint8_t identity[EI_NIDENT] = { 0 };
	OWNED(close) int fd = -1;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/exe", tid);
	fd = file_open(path);
	file_read_at(fd, 0, identity, sizeof(identity));
	return identity[EI_CLASS] == ELFCLASS32 ? arch_32_bit(ARCH_HOST) : ARCH_HOST;
}

/* The file ends with the stack pointer and the program counter, or else says "running". */
bool registers_read_blocked(uint32_t tid, struct snapshot *snapshot)
{
	OWNED(free) char *text = text_file_read("/proc/%u/syscall", tid);
	uint64_t pc = 0, sp = 0;

	if (!text)
		return false;
	for (char *word = strchr(text, ' '); word; word = strchr(word + 1, ' ')) {
		sp = pc;
		pc = strtoull(word, NULL, 16);
	}
	take_two(snapshot, arch_of_program(tid), pc, sp);
	return pc != 0;
}
