#include "bench/oracle/host_arm.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#define CPSR 16
#define CPSR_THUMB 0x20
#define ALWAYS 14

void host_arm_fill(struct snapshot *snapshot, const struct arm_registers *registers)
{
	snapshot->arch = ARCH_ARM;
	snapshot->known_registers = BIT(ARM_PC + 1) - 1;
	for (int i = 0; i <= CPSR; i++)
		snapshot->registers[i] = registers->words[i];
}

static bool is_thumb(const struct snapshot *snapshot)
{
	return snapshot->registers[CPSR] & CPSR_THUMB;
}

/* Thumb's first halfword is put in the upper half. */
static uint32_t word_of(const struct snapshot *snapshot, const uint8_t *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return is_thumb(snapshot) ? word << 16 | word >> 16 : word;
}

/* In Thumb code the status register has the condition, while an IT is under way. */
static bool will_run(const struct snapshot *snapshot, uint32_t word)
{
	uint32_t status = snapshot->registers[CPSR];
	bool n = status >> 31 & 1, z = status >> 30 & 1, c = status >> 29 & 1, v = status >> 28 & 1;
	const bool tests[] = { z, c, n, v, c && !z, n == v, n == v && !z };
	unsigned condition = word >> 28;

	if (is_thumb(snapshot))
		condition = status & 0x06000c00 ? status >> 12 & 15 : ALWAYS;
	return condition >= ALWAYS || tests[condition / 2] != condition % 2;
}

/* The first that fits counts. */
static const struct {
	bool is_thumb;
	uint32_t mask, bits;
	enum transfer transfer;
} forms[] = {
	{ false, 0xfe000000, 0xfa000000, TRANSFER_CALL }, /* blx label */
	{ false, 0xf0000000, 0xf0000000, TRANSFER_OTHER },
	{ false, 0x0f000000, 0x0b000000, TRANSFER_CALL },	   /* bl */
	{ false, 0x0ffffff0, 0x012fff30, TRANSFER_CALL },	   /* blx rN */
	{ false, 0x0fffffff, 0x012fff1e, TRANSFER_RETURN },	   /* bx lr */
	{ false, 0x0fffffff, 0x01a0f00e, TRANSFER_RETURN },	   /* mov pc, lr */
	{ false, 0x0e108000, 0x08108000, TRANSFER_RETURN },	   /* ldm {..., pc} */
	{ false, 0x0ffff000, 0x049df000, TRANSFER_RETURN },	   /* ldr pc, [sp], #N */
	{ false, 0x0ffffff0, 0x012fff10, TRANSFER_INDIRECT_JUMP }, /* bx rN */
	{ true, 0xf800c000, 0xf000c000, TRANSFER_CALL },	   /* bl, blx label */
	{ true, 0xff800000, 0x47800000, TRANSFER_CALL },	   /* blx rN */
	{ true, 0xffff0000, 0x47700000, TRANSFER_RETURN },	   /* bx lr */
	{ true, 0xff000000, 0xbd000000, TRANSFER_RETURN },	   /* pop {..., pc} */
	{ true, 0xffff8000, 0xe8bd8000, TRANSFER_RETURN },	   /* pop.w {..., pc} */
	{ true, 0xffffff00, 0xf85dfb00, TRANSFER_RETURN },	   /* ldr pc, [sp], #N */
	{ true, 0xff800000, 0x47000000, TRANSFER_INDIRECT_JUMP },  /* bx rN */
};

enum transfer host_arm_classify(const struct snapshot *snapshot, const uint8_t *bytes)
{
	uint32_t word = word_of(snapshot, bytes);

	for (size_t i = 0; i < ARRAY_SIZE(forms) && will_run(snapshot, word); i++) {
		if (forms[i].is_thumb == is_thumb(snapshot) &&
		    (word & forms[i].mask) == forms[i].bits)
			return forms[i].transfer;
	}
	return TRANSFER_OTHER;
}

/* LDREX or STREX, of any size. */
struct exclusive_access {
	uint64_t address, value;
	size_t size;
	bool is_load;
	unsigned status_register;
};

static bool decode_exclusive(const struct snapshot *snapshot, uint32_t word,
			     struct exclusive_access *access)
{
	static const uint8_t arm_sizes[] = { 4, 8, 1, 2 }, thumb_sizes[] = { 1, 2, 0, 8 };
	const uint64_t *r = snapshot->registers;
	unsigned at_12 = word >> 12 & 15, at_8 = word >> 8 & 15, at_0 = word & 15;

	*access = (struct exclusive_access){ r[word >> 16 & 15], .is_load = word >> 20 & 1 };
	if (!is_thumb(snapshot) && (word & 0x0f800ff0) == 0x01800f90) {
		access->size = arm_sizes[word >> 21 & 3];
		access->value = r[at_0] | r[at_0 + 1] << 32;
		access->status_register = at_12;
	} else if (is_thumb(snapshot) && (word & 0xffe00000) == 0xe8400000) {
		access->address += 4UL * (word & 0xff);
		access->size = 4;
		access->value = r[at_12];
		access->status_register = at_8;
	} else if (is_thumb(snapshot) && (word & 0xffe000c0) == 0xe8c00040) {
		access->size = thumb_sizes[word >> 4 & 3];
		access->value = r[at_12] | r[at_8] << 32;
		access->status_register = at_0;
	}
	return access->size && will_run(snapshot, word);
}

static uint64_t read_value(pid_t tid, uint64_t address, size_t size)
{
	uint64_t value = 0;

	process_vm_readv(tid, &(struct iovec){ &value, size }, 1,
			 &(struct iovec){ (void *)(uintptr_t)address, size }, 1, 0);
	return value;
}

/* The store has failed. It is made here, unless another thread has changed the value. */
static void complete_store(pid_t tid, struct host_exclusive *exclusive)
{
	struct arm_registers registers;
	struct iovec buffer = { &registers, sizeof(registers) };

	if (read_value(tid, exclusive->address, exclusive->size) != exclusive->loaded ||
	    ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &buffer))
		return;
	process_vm_writev(tid, &(struct iovec){ &exclusive->stored, exclusive->size }, 1,
			  &(struct iovec){ (void *)(uintptr_t)exclusive->address, exclusive->size },
			  1, 0);
	registers.words[exclusive->status_register] = 0;
	ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &buffer);
}

void host_arm_emulate_exclusive(pid_t tid, const struct snapshot *snapshot, const uint8_t *bytes,
				struct host_exclusive *exclusive)
{
	struct exclusive_access access;

	if (exclusive->after_store == snapshot_pc(snapshot) &&
	    snapshot->registers[exclusive->status_register])
		complete_store(tid, exclusive);
	exclusive->after_store = 0;
	if (!decode_exclusive(snapshot, word_of(snapshot, bytes), &access))
		return;
	if (access.is_load) {
		*exclusive =
			(struct host_exclusive){ access.address, access.size,
						 read_value(tid, access.address, access.size) };
	} else if (access.address == exclusive->address) {
		exclusive->stored = access.value;
		exclusive->status_register = access.status_register;
		exclusive->after_store = snapshot_pc(snapshot) + sizeof(uint32_t);
	}
}
