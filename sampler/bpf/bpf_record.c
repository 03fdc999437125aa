#include "sampler/bpf/bpf_record.h"

#include <errno.h>

#include "bpf/record.h"
#include "core/cursor.h"

_Static_assert(DWPROF_MAX_RANGES == SNAPSHOT_MAX_RANGES &&
		       DWPROF_REGISTER_COUNT == ARCH_REGISTER_COUNT &&
		       DWPROF_PAGE_SIZE == SNAPSHOT_PAGE_SIZE && (int)DWPROF_ARCH_ARM == ARCH_ARM,
	       "a record holds what a snapshot does");

/* NULL if the part is empty. */
static const void *part_of(struct cursor *cursor, struct dwprof_part part)
{
	if (!part.size)
		return NULL;
	cursor->failed |= part.offset % sizeof(uint64_t) != 0;
	cursor_seek(cursor, part.offset);
	return cursor_bytes(cursor, part.size);
}

static void decode_range(struct cursor *cursor, const struct dwprof_range *from,
			 struct snapshot_range *range)
{
	*range = (struct snapshot_range){
		.address = from->address,
		.bytes = part_of(cursor, from->bytes),
		.size = from->bytes.size,
		.missing = part_of(cursor, from->missing),
	};
	cursor->failed |= range->missing && from->missing.size != snapshot_range_pages(range);
	if (range->missing && !memchr(range->missing, 1, from->missing.size))
		range->missing = NULL;
}

static void decode_snapshot(struct cursor *cursor, const struct dwprof_record *record,
			    struct snapshot *snapshot)
{
	unsigned last = arch_registers(arch_64_bit(record->arch))->program_counter;

	snapshot->arch = record->arch;
	snapshot->known_registers = BIT(last + 1) - 1;
	memcpy(snapshot->registers, record->registers, sizeof(snapshot->registers));
	snapshot_narrow_registers(snapshot);
	snapshot->live_bytes = record->live_bytes;
	snapshot->range_count = MIN(record->range_count, SNAPSHOT_MAX_RANGES);
	for (uint32_t i = 0; i < snapshot->range_count; i++)
		decode_range(cursor, &record->ranges[i], &snapshot->ranges[i]);
}

struct error *bpf_record_decode(const void *bytes, size_t size, struct bpf_sample *sample)
{
	struct cursor cursor = cursor_over(bytes, size);
	const struct dwprof_record *record = cursor_bytes(&cursor, sizeof(*record));

	if (!record || record->version != DWPROF_RECORD_VERSION || record->arch >= ARCH_COUNT)
		return error_new(EINVAL, "the bytes are not a snapshot of version %d",
				 DWPROF_RECORD_VERSION);
	memcpy(sample->comm, record->comm, sizeof(record->comm));
	sample->comm[sizeof(record->comm)] = '\0';
	sample->cgroup_id = record->cgroup_id;
	sample->ids = part_of(&cursor, record->ids);
	sample->id_count = record->ids.size / sizeof(*sample->ids);
	sample->event = (struct event){
		.type = EVENT_SAMPLE,
		.pid = record->pid,
		.tid = record->tid,
		.time_ns = record->time_ns,
		.sample = {
			.trigger = record->trigger,
			.cpu = record->cpu,
			.period = record->period,
			.comm = sample->comm,
			.snapshot = record->range_count ? &sample->snapshot : NULL,
			.kernel_chain = part_of(&cursor, record->kernel_chain),
			.kernel_depth = record->kernel_chain.size / sizeof(uint64_t),
			.user_chain = part_of(&cursor, record->user_chain),
			.link_register = record->registers[record->arch == DWPROF_ARCH_ARM ? ARM_LR : ARM64_LR],
			.user_depth = record->user_chain.size / sizeof(uint64_t),
			.user_chain_end = record->arch ? STACK_NO_RULE : STACK_KERNEL_ONLY,
			.payload = part_of(&cursor, record->payload),
			.payload_size = record->payload.size,
			.calls = part_of(&cursor, record->calls),
			.calls_size = record->calls.size,
		},
	};
	decode_snapshot(&cursor, record, &sample->snapshot);
	if (cursor.failed)
		return error_new(EINVAL, "a snapshot of %zu bytes is cut short or damaged", size);
	return NULL;
}

bool bpf_sample_enter_namespace(struct bpf_sample *sample, uint32_t pid_namespace)
{
	for (uint32_t i = 0; i < sample->id_count; i++) {
		if (sample->ids[i].pid_namespace == pid_namespace) {
			sample->event.pid = sample->ids[i].pid;
			sample->event.tid = sample->ids[i].tid;
			return true;
		}
	}
	return !sample->id_count;
}
