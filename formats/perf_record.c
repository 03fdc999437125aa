#include "formats/perf_record.h"

#include <sys/sysmacros.h>

#include "core/text.h"

/* The fields of struct sample_id, which ends each record that is no sample. Each takes 8 bytes. */
#define SAMPLE_ID_FIELDS                                                               \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define MMAP2_BUILD_ID_SIZE 20

enum frame_kind perf_mapping_kind(const char *path)
{
	static const char *const anonymous[] = {
		"//anon",
		"[anon",
		"[heap]",
		"[stack",
		/* A 32-bit ARM process returns from signals by the first, and has helpers in the
		   second. */
		MODULE_SIGPAGE,
		"[vectors]",
		"/SYSV",
		"/dev/zero",
		"/anon_hugepage",
		"/dev/ashmem",
		/* Android's runtime compiles into these, which only root can open. */
		"/memfd:jit-cache",
		"/memfd:jit-zygote-cache",
		"/memfd:/jit-cache",
	};

	return !path[0] || TEXT_STARTS_WITH_ANY(path, anonymous) ? FRAME_JIT : FRAME_USER;
}

struct cursor perf_record_split(struct cursor record, const struct perf_event_attr *attr,
				struct event *event)
{
	uint64_t fields = attr->sample_id_all ? attr->sample_type & SAMPLE_ID_FIELDS : 0;
	size_t id_size = __builtin_popcountll(fields) * sizeof(uint64_t);
	struct cursor body;

	*event = (struct event){ 0 };
	cursor_skip(&record, sizeof(struct perf_event_header));
	body = cursor_slice(&record, cursor_left(&record) - id_size);
	if (fields & PERF_SAMPLE_TID) {
		event->pid = cursor_u32(&record);
		event->tid = cursor_u32(&record);
	}
	if (fields & PERF_SAMPLE_TIME)
		event->time_ns = cursor_u64(&record);
	return body;
}

static void decode_file_identity(struct cursor *body, uint16_t misc, struct mapping_event *mapping)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = cursor_u32(body);
		const void *bytes = cursor_bytes(body, MMAP2_BUILD_ID_SIZE);

		if (bytes)
			mapping->build_id = build_id_from(bytes, MIN(size, MMAP2_BUILD_ID_SIZE));
	} else {
		uint32_t major = cursor_u32(body), minor = cursor_u32(body);

		mapping->identity.device = makedev(major, minor);
		mapping->identity.inode = cursor_u64(body);
		mapping->identity.generation = cursor_u64(body);
	}
}

static bool decode_mapping(struct cursor *body, struct perf_event_header header,
			   struct event *event)
{
	struct mapping_event *mapping = &event->mapping;

	event->type = EVENT_MAPPING;
	event->pid = cursor_u32(body);
	event->tid = cursor_u32(body);
	*mapping = (struct mapping_event){ .start = cursor_u64(body) };
	mapping->end = mapping->start + cursor_u64(body);
	mapping->file_offset = cursor_u64(body);
	if (header.type == PERF_RECORD_MMAP2) {
		decode_file_identity(body, header.misc, mapping);
		cursor_skip(body, 2 * sizeof(uint32_t)); /* protection and flags */
	}
	mapping->path = cursor_string(body);
	mapping->kind = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL
				? FRAME_KERNEL
				: perf_mapping_kind(mapping->path);
	return !(header.misc & PERF_RECORD_MISC_MMAP_DATA);
}

static void decode_task(struct cursor *body, struct perf_event_header header, struct event *event)
{
	event->type = header.type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT;
	event->pid = cursor_u32(body);
	event->fork.parent_pid = cursor_u32(body);
	event->tid = cursor_u32(body);
	event->fork.parent_tid = cursor_u32(body);
	/* perf makes one up for a process that was running, which has nothing from its parent. */
	if ((header.misc & PERF_RECORD_MISC_FORK_EXEC) && event->pid != event->fork.parent_pid)
		event->fork = (struct fork_event){ 0 };
}

/* In a sample_id, only the identifier comes after the CPU. */
static uint32_t cpu_of(struct cursor record, const struct perf_event_attr *attr)
{
	size_t from_end = (attr->sample_type & PERF_SAMPLE_IDENTIFIER ? 2 : 1) * sizeof(uint64_t);

	if (!attr->sample_id_all || !(attr->sample_type & PERF_SAMPLE_CPU))
		return 0;
	cursor_skip(&record, cursor_left(&record) - from_end);
	return cursor_u32(&record);
}

static void decode_switch(uint16_t misc, uint32_t cpu, struct event *event)
{
	event->type = EVENT_SWITCH;
	event->context_switch = (struct switch_event){ SWITCH_IN, cpu };
	if (misc & PERF_RECORD_MISC_SWITCH_OUT)
		event->context_switch.kind = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
						     ? SWITCH_OUT_PREEMPTED
						     : SWITCH_OUT;
}

static bool decode_body(struct cursor *body, struct perf_event_header header, uint32_t cpu,
			struct event *event)
{
	switch (header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return decode_mapping(body, header, event);
	case PERF_RECORD_COMM:
		event->type = header.misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXEC : EVENT_COMM;
		event->pid = cursor_u32(body);
		event->tid = cursor_u32(body);
		event->comm = cursor_string(body);
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		decode_task(body, header, event);
		return true;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		decode_switch(header.misc, cpu, event);
		return true;
	case PERF_RECORD_LOST:
		cursor_skip(body, sizeof(uint64_t)); /* the event's id */
		event->type = EVENT_LOSS;
		event->loss = (struct loss){ LOSS_RECORDS, cursor_u64(body) };
		return true;
	case PERF_RECORD_THROTTLE:
		event->type = EVENT_LOSS;
		event->loss = (struct loss){ LOSS_THROTTLES, 1 };
		return true;
	default:
		return false;
	}
}

enum perf_record_result perf_record_decode(struct cursor record, const struct perf_event_attr *attr,
					   struct event *event)
{
	struct cursor body = perf_record_split(record, attr, event);
	struct perf_event_header header;

	cursor_copy(&record, &header, sizeof(header));
	if (!decode_body(&body, header, cpu_of(record, attr), event))
		return PERF_RECORD_IS_UNUSED;
	return body.failed ? PERF_RECORD_IS_DAMAGED : PERF_RECORD_IS_EVENT;
}
