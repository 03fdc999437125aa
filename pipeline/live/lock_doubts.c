#include "pipeline/live/lock_doubts.h"

/* Where an entry of the vector of futex_waitv(2) has its futex's address. */
#define VECTOR_ADDRESS_OFFSET 8

/* The first argument of a system call. It stays in its register until the call returns. */
static uint64_t first_argument(const struct snapshot *snapshot)
{
	static const uint8_t numbers[ARCH_COUNT] = { [ARCH_X86_64] = X86_64_RDI,
						     [ARCH_X86] = X86_EBX,
						     [ARCH_ARM64] = ARM64_X0,
						     [ARCH_ARM] = ARM_R0 };

	if (!snapshot || !(snapshot->known_registers & BIT(numbers[snapshot->arch])))
		return 0;
	return snapshot->registers[numbers[snapshot->arch]] & ~ARM64_TAG_BITS;
}

/* The process may have reused the vector by now, so only one in the copied stack is read. */
static uint64_t first_of_vector(const struct snapshot *snapshot, uint64_t vector)
{
	uint64_t address;

	if (!snapshot || snapshot_read(snapshot, vector + VECTOR_ADDRESS_OFFSET, sizeof(address),
				       &address) != SNAPSHOT_READ)
		return 0;
	return address & ~ARM64_TAG_BITS;
}

/* The two kinds of wait share inner functions, so the outermost tells them apart. */
static struct error *find_call(struct kernel_code *code, const struct sample *sample,
			       enum code_kind *kind)
{
	*kind = CODE_OTHER;
	for (uint32_t i = sample->kernel_depth; i; i--) {
		TRY(kernel_code_classify(code, sample->kernel_chain[i - 1], kind));
		if (*kind == CODE_FUTEX_WAIT || *kind == CODE_FUTEX_VECTOR_WAIT)
			break;
	}
	return NULL;
}

struct error *lock_doubts_settle(struct kernel_code *code, struct sample *sample)
{
	uint64_t argument = sample->lock.address ?: first_argument(sample->snapshot);
	enum code_kind kind = CODE_FUTEX_VECTOR_WAIT;

	if (sample->lock_doubt == LOCK_DOUBT_CALL)
		TRY(find_call(code, sample, &kind));
	sample->lock_doubt = LOCK_DOUBT_NONE;
	if (kind == CODE_FUTEX_VECTOR_WAIT)
		sample->lock.address = first_of_vector(sample->snapshot, argument);
	else
		sample->lock.address = kind == CODE_FUTEX_WAIT ? argument : 0;
	return NULL;
}
