#include "pipeline/live/lock_doubts.h"

/* Where an entry of the vector of futex_waitv(2) has its futex's address. */
#define VECTOR_ADDRESS_OFFSET 8

/* Argument 0 or 1 of a system call. It stays in its register until the call returns. */
static uint64_t read_argument(const struct snapshot *snapshot, unsigned index)
{
	static const uint8_t numbers[ARCH_COUNT][2] = { [ARCH_X86_64] = { X86_64_RDI, X86_64_RSI },
							[ARCH_X86] = { X86_EBX, X86_ECX },
							[ARCH_ARM64] = { ARM64_X0, ARM64_X0 + 1 },
							[ARCH_ARM] = { ARM_R0, ARM_R0 + 1 } };

	if (!snapshot || !(snapshot->known_registers & BIT(numbers[snapshot->arch][index])))
		return 0;
	return snapshot->registers[numbers[snapshot->arch][index]] & ~ARM64_TAG_BITS;
}

/*
 * Of several futexes, nothing here says which ended the wait. The process may have reused the
 * vector by now, so only one in the copied stack is read.
 */
static uint64_t only_futex_of(const struct snapshot *snapshot, uint64_t vector)
{
	uint64_t address;

	if ((uint32_t)read_argument(snapshot, 1) != 1 ||
	    snapshot_read(snapshot, vector + VECTOR_ADDRESS_OFFSET, sizeof(address), &address) !=
		    SNAPSHOT_READ)
		return 0;
	return address & ~ARM64_TAG_BITS;
}

/* Kinds of wait share inner functions, so the outermost tells them apart. */
static struct error *find_call(struct kernel_code *code, const struct sample *sample,
			       enum code_kind *kind)
{
	*kind = CODE_OTHER;
	for (uint32_t i = sample->kernel_depth; i; i--) {
		TRY(kernel_code_classify(code, sample->kernel_chain[i - 1], kind));
		if (*kind >= CODE_FIRST_WAIT)
			break;
	}
	return NULL;
}

struct error *lock_doubts_settle(struct kernel_code *code, struct sample *sample)
{
	uint64_t argument = sample->lock.address ?: read_argument(sample->snapshot, 0);
	enum code_kind kind = CODE_FUTEX_VECTOR_WAIT;

	if (sample->lock_doubt == LOCK_DOUBT_CALL)
		TRY(find_call(code, sample, &kind));
	sample->lock_doubt = LOCK_DOUBT_NONE;
	if (kind == CODE_UNINTERRUPTIBLE_WAIT)
		sample->wait_state = WAIT_DISK;
	if (kind == CODE_FUTEX_VECTOR_WAIT)
		sample->lock.address = only_futex_of(sample->snapshot, argument);
	else
		sample->lock.address = kind == CODE_FUTEX_WAIT ? argument : 0;
	return NULL;
}
