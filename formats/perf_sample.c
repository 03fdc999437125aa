#include "formats/perf_sample.h"

/* From the perf_event.h of kernels that are newer than a build machine's headers may be. */
#define FORMAT_LOST BIT(4)
#define BRANCH_COUNTERS BIT(19)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

#define FIELD_SIZE sizeof(uint64_t)
#define BRANCH_ENTRY_WORDS 3
#define PERF_REGISTER_COUNT 64

/*
 * For each of perf's register numbers, from each architecture's asm/perf_regs.h: the DWARF number
 * plus one, or 0 for a register that a snapshot does not hold.
 */
#define AS(dwarf_number) ((dwarf_number) + 1)
#define EIGHT_FROM(n)                                                                        \
	AS(n), AS((n) + 1), AS((n) + 2), AS((n) + 3), AS((n) + 4), AS((n) + 5), AS((n) + 6), \
		AS((n) + 7)

static const uint8_t register_numbers[ARCH_COUNT][PERF_REGISTER_COUNT] = {
	[ARCH_X86_64] = { AS(X86_64_RAX), AS(X86_64_RBX), AS(X86_64_RCX), AS(X86_64_RDX),
			  AS(X86_64_RSI), AS(X86_64_RDI), AS(X86_64_RBP), AS(X86_64_RSP),
			  AS(X86_64_RIP), [16] = EIGHT_FROM(X86_64_R8) },
	[ARCH_X86] = { AS(X86_EAX), AS(X86_EBX), AS(X86_ECX), AS(X86_EDX), AS(X86_ESI), AS(X86_EDI),
		       AS(X86_EBP), AS(X86_ESP), AS(X86_EIP) },
	[ARCH_ARM64] = { EIGHT_FROM(0), EIGHT_FROM(8), EIGHT_FROM(16), EIGHT_FROM(24),
			 AS(ARM64_PC) },
	/* For a 64-bit recorder, an arm64 kernel repeats three in the places of its own. */
	[ARCH_ARM] = { EIGHT_FROM(0), EIGHT_FROM(8), [ARM64_LR] = AS(ARM_LR), AS(ARM_SP),
		       AS(ARM_PC) },
};

uint64_t perf_sample_register_mask(enum arch arch)
{
	uint64_t mask = 0;

	for (unsigned i = 0; i < PERF_REGISTER_COUNT; i++)
		mask |= register_numbers[arch][i] ? BIT(i) : 0;
	return mask;
}

/* @count items of @words words each. A damaged count cannot overflow. */
static struct cursor take_words(struct cursor *record, uint64_t count, size_t words)
{
	return cursor_slice(record, MIN(count, UINT32_MAX) * words * FIELD_SIZE);
}

/* Steps over a word for each of @fields that is in @present. */
static void skip_fields(struct cursor *record, uint64_t present, uint64_t fields)
{
	cursor_skip(record, __builtin_popcountll(present & fields) * FIELD_SIZE);
}

static void decode_heading(struct cursor *record, uint64_t type, struct perf_sample *sample)
{
	struct event *event = &sample->event;

	if (type & PERF_SAMPLE_IDENTIFIER)
		sample->id = cursor_u64(record);
	if (type & PERF_SAMPLE_IP)
		sample->address = cursor_u64(record);
	if (type & PERF_SAMPLE_TID) {
		event->pid = cursor_u32(record);
		event->tid = cursor_u32(record);
	}
	if (type & PERF_SAMPLE_TIME)
		event->time_ns = cursor_u64(record);
	skip_fields(record, type, PERF_SAMPLE_ADDR);
	if (type & PERF_SAMPLE_ID)
		sample->id = cursor_u64(record);
	skip_fields(record, type, PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU)
		event->sample.cpu = cursor_u64(record);
	if (type & PERF_SAMPLE_PERIOD)
		event->sample.period = cursor_u64(record);
}

#define FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* A group has its times once, before the values. A lone event has them after its value. */
static struct cursor take_counters(struct cursor *record, uint64_t format)
{
	uint64_t fields = PERF_FORMAT_ID | FORMAT_LOST, count = 1;

	if (format & PERF_FORMAT_GROUP) {
		count = cursor_u64(record);
		skip_fields(record, format, FORMAT_TIMES);
	} else {
		fields |= FORMAT_TIMES;
	}
	return take_words(record, count, 1 + __builtin_popcountll(format & fields));
}

bool perf_sample_next_counter(struct perf_sample *sample, const struct perf_event_attr *attr,
			      struct perf_counter *counter)
{
	struct cursor *counters = &sample->counters;

	if (!cursor_left(counters))
		return false;
	counter->value = cursor_u64(counters);
	if (!(attr->read_format & PERF_FORMAT_GROUP))
		skip_fields(counters, attr->read_format, FORMAT_TIMES);
	counter->id = attr->read_format & PERF_FORMAT_ID ? cursor_u64(counters) : 0;
	skip_fields(counters, attr->read_format, FORMAT_LOST);
	return true;
}

static void set_chain(struct sample *sample, bool is_kernel, const uint64_t *addresses,
		      uint32_t depth)
{
	if (is_kernel && !sample->kernel_depth) {
		sample->kernel_chain = addresses;
		sample->kernel_depth = depth;
	} else if (!is_kernel && !sample->user_depth) {
		sample->user_chain = addresses;
		sample->user_depth = depth;
	}
}

/* Markers divide a chain by whose addresses follow. A guest's and a hypervisor's are left out. */
static void decode_chain(struct cursor *record, struct perf_sample *sample)
{
	struct cursor chain = take_words(record, cursor_u64(record), 1);
	const uint64_t *words = (const void *)chain.bytes;
	uint64_t context = sample->is_in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
	size_t count = chain.size / FIELD_SIZE;

	for (size_t start = 0, end; start < count; start = end + 1) {
		for (end = start; end < count && words[end] < PERF_CONTEXT_MAX; end++)
			continue;
		if (context == PERF_CONTEXT_KERNEL || context == PERF_CONTEXT_USER)
			set_chain(&sample->event.sample, context == PERF_CONTEXT_KERNEL,
				  words + start, end - start);
		else if (context == CONTEXT_USER_DEFERRED)
			sample->deferred_cookie = words[start];
		if (end < count)
			context = words[end];
	}
}

static void skip_branches(struct cursor *record, uint64_t branch_type)
{
	uint64_t count = cursor_u64(record);

	skip_fields(record, branch_type, PERF_SAMPLE_BRANCH_HW_INDEX);
	take_words(record, count, BRANCH_ENTRY_WORDS + !!(branch_type & BRANCH_COUNTERS));
}

static void take_registers(struct cursor values, uint64_t mask, enum arch arch,
			   struct snapshot *snapshot)
{
	snapshot->arch = arch;
	snapshot->known_registers = 0;
	memset(snapshot->registers, 0, sizeof(snapshot->registers));
	for (; mask; mask &= mask - 1) {
		unsigned number = register_numbers[arch][__builtin_ctzll(mask)];
		uint64_t value = cursor_u64(&values);

		if (number) {
			snapshot->registers[number - 1] =
				arch_is_32_bit(arch) ? (uint32_t)value : value;
			snapshot->known_registers |= BIT(number - 1);
		}
	}
}

/* Returns whether the thread has user registers at all. */
static bool decode_registers(struct cursor *record, uint64_t mask, enum arch arch,
			     struct snapshot *snapshot)
{
	uint64_t abi = cursor_u64(record);
	struct cursor values;

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return false;
	values = take_words(record, __builtin_popcountll(mask), 1);
	take_registers(values, mask, arch_64_bit(arch), snapshot);
	/* Within an exec, a thread counts as 32-bit while it has a 64-bit program's registers. */
	if (abi == PERF_SAMPLE_REGS_ABI_32 && snapshot_pc(snapshot) <= UINT32_MAX)
		take_registers(values, mask, arch_32_bit(arch), snapshot);
	return true;
}

/* The room for the stack has a fixed size, and the word after it says how much was filled. */
static void decode_stack(struct cursor *record, struct perf_sample *sample)
{
	struct snapshot *snapshot = &sample->snapshot;
	const struct arch_registers *names = arch_registers(snapshot->arch);
	uint64_t needed = BIT(names->program_counter) | BIT(names->stack_pointer);
	uint64_t room = cursor_u64(record);
	const uint8_t *bytes = cursor_bytes(record, room);
	uint64_t filled = room ? cursor_u64(record) : 0;

	if ((snapshot->known_registers & needed) != needed)
		return;
	/* A chain that came with the sample says more than registers without a stack. */
	if (!filled && sample->event.sample.user_depth)
		return;
	snapshot->live_bytes = 0;
	snapshot->range_count = 1;
	snapshot->ranges[0] = (struct snapshot_range){
		.address = snapshot->registers[names->stack_pointer],
		.bytes = bytes,
		.size = MIN(filled, room),
	};
	sample->event.sample.snapshot = snapshot;
}

static void decode_cgroup(struct cursor *record, const struct perf_event_attr *attr,
			  struct perf_sample *sample)
{
	uint64_t type = attr->sample_type;

	if (type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
		cursor_skip(record, FIELD_SIZE);
	skip_fields(record, type, PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION);
	if ((type & PERF_SAMPLE_REGS_INTR) && cursor_u64(record) != PERF_SAMPLE_REGS_ABI_NONE)
		skip_fields(record, attr->sample_regs_intr, UINT64_MAX);
	skip_fields(record, type, PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup_id = cursor_u64(record);
}

static void begin(struct perf_sample *sample, const struct perf_event_attr *attr, uint16_t misc)
{
	uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	sample->event = (struct event){
		.type = EVENT_SAMPLE,
		.pid = UINT32_MAX,
		.tid = UINT32_MAX,
		.sample = { .cpu = UINT32_MAX, .period = attr->freq ? 1 : attr->sample_period },
	};
	sample->snapshot.arch = ARCH_UNKNOWN;
	sample->snapshot.known_registers = 0;
	sample->address = sample->id = sample->cgroup_id = sample->deferred_cookie = 0;
	sample->is_in_kernel = mode == PERF_RECORD_MISC_KERNEL;
	sample->counters = cursor_over(NULL, 0);
}

static uint64_t link_register_of(const struct snapshot *snapshot)
{
	unsigned number = snapshot->arch == ARCH_ARM ? ARM_LR : ARM64_LR;

	return snapshot->known_registers & BIT(number) ? snapshot->registers[number] : 0;
}

/* Gives a sample that would have no leaf its own address, and says how its chain ends. */
static void complete(struct perf_sample *decoded, const struct perf_event_attr *attr,
		     bool has_registers)
{
	struct sample *sample = &decoded->event.sample;
	uint64_t type = attr->sample_type;
	bool has_user_part = sample->snapshot || sample->user_depth;
	bool asked_for_user = (type & PERF_SAMPLE_REGS_USER) ||
			      ((type & PERF_SAMPLE_CALLCHAIN) && !attr->exclude_callchain_user);

	sample->link_register = link_register_of(&decoded->snapshot);
	if (decoded->is_in_kernel && asked_for_user && !has_user_part && !has_registers &&
	    !decoded->deferred_cookie)
		sample->user_chain_end = STACK_KERNEL_ONLY;
	else
		sample->user_chain_end =
			type & PERF_SAMPLE_CALLCHAIN ? STACK_NO_RULE : STACK_DEPTH_LIMIT;
	if ((type & PERF_SAMPLE_IP) && !sample->kernel_depth && !has_user_part)
		set_chain(sample, decoded->is_in_kernel, &decoded->address, 1);
}

bool perf_sample_decode(struct cursor record, const struct perf_event_attr *attr, enum arch arch,
			struct perf_sample *sample)
{
	uint64_t type = attr->sample_type;
	struct perf_event_header header;
	bool has_registers = false;

	cursor_copy(&record, &header, sizeof(header));
	begin(sample, attr, header.misc);
	decode_heading(&record, type, sample);
	if (type & PERF_SAMPLE_READ)
		sample->counters = take_counters(&record, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		decode_chain(&record, sample);
	if (type & PERF_SAMPLE_RAW) {
		sample->event.sample.payload_size = cursor_u32(&record);
		sample->event.sample.payload =
			cursor_bytes(&record, sample->event.sample.payload_size);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&record, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		has_registers =
			decode_registers(&record, attr->sample_regs_user, arch, &sample->snapshot);
	if (type & PERF_SAMPLE_STACK_USER)
		decode_stack(&record, sample);
	if (type & PERF_SAMPLE_CGROUP)
		decode_cgroup(&record, attr, sample);
	complete(sample, attr, has_registers);
	return !record.failed;
}
