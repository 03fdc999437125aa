#include "formats/perf_data/encode.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "core/text.h"

#define BUILD_ID_SIZE 20
#define MAX_TEXT_LENGTH 4095 /* perf copies paths into arrays of PATH_MAX */
#define MAX_PAYLOAD_SIZE (32 * KIB)
#define HOST_PID UINT32_MAX

/* The oldest that has every field in use. A reader refuses a size that is newer than itself. */
#define ATTR_SIZE PERF_ATTR_SIZE_VER5

static bool is_of_waits(const struct trigger *trigger)
{
	return trigger->perf_type == PERF_TYPE_SOFTWARE &&
	       trigger->perf_config == PERF_COUNT_SW_CONTEXT_SWITCHES &&
	       trigger->kind == TRIGGER_WAITS;
}

struct perf_event_attr perf_encode_attr(const struct trigger *trigger)
{
	struct perf_event_attr attr = {
		.type = trigger->perf_type,
		.size = ATTR_SIZE,
		.config = trigger->perf_config,
		.sample_period =
			trigger->frequency_hz ? trigger->frequency_hz : MAX(trigger->period, 1),
		.freq = trigger->frequency_hz != 0,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD,
		.sample_id_all = true,
		.mmap = trigger->id == 0,
		.mmap2 = trigger->id == 0,
		.comm = trigger->id == 0,
		.comm_exec = trigger->id == 0,
		.task = trigger->id == 0,
	};

	if (trigger->shows_cpu)
		attr.sample_type |= PERF_SAMPLE_CPU;
	if (!trigger->lacks_chains)
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	/* The raw data of a wait is its state. */
	if (is_of_waits(trigger))
		attr.sample_type |= PERF_SAMPLE_RAW;
	/* perf refuses a file that has a tracepoint without its format. */
	if (attr.type == PERF_TYPE_TRACEPOINT && trigger->format && *trigger->format)
		attr.sample_type |= PERF_SAMPLE_RAW;
	else if (attr.type == PERF_TYPE_TRACEPOINT)
		attr.type = PERF_TYPE_RAW;
	return attr;
}

size_t perf_encode_begin(struct buffer *to, uint32_t type, uint16_t misc)
{
	size_t start = to->size;

	buffer_add(to, &(struct perf_event_header){ .type = type, .misc = misc },
		   sizeof(struct perf_event_header));
	return start;
}

void perf_encode_end(struct buffer *to, size_t start)
{
	uint16_t size = align_up(to->size - start, sizeof(uint64_t));

	if (to->failed)
		return;
	memcpy(to->bytes + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
	buffer_repeat(to, 0, start + size - to->size);
}

void perf_encode_text(struct buffer *to, const char *text, size_t alignment)
{
	size_t length = strnlen(text, MAX_TEXT_LENGTH);

	buffer_add(to, text, length);
	buffer_repeat(to, 0, align_up(length + 1, alignment) - length);
}

/* perf looks a caller up at the address that it is given, so that must be within the call. */
static uint64_t address_of(const struct sample *sample, uint32_t index)
{
	const struct frame *frame = sample->stack.frames[index];

	return sample->addresses[index] - (frame->offset - frame_perf_offset(frame));
}

/* Returns how many frames it added, in no more than @room bytes. */
static uint32_t add_chain(struct buffer *to, const struct sample *sample, size_t room)
{
	size_t start = to->size;
	uint64_t previous = 0, count;
	uint32_t added = 0;

	buffer_u64(to, 0);
	for (uint32_t i = 0; i < sample->stack.depth; i++) {
		const struct frame *frame = sample->stack.frames[i];
		uint64_t context =
			frame->kind == FRAME_KERNEL ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;

		if (frame->kind == FRAME_INTERPRETED)
			continue;
		if (to->size - start + 2 * sizeof(uint64_t) > room)
			break;
		if (context != previous)
			buffer_u64(to, context);
		previous = context;
		buffer_u64(to, address_of(sample, i));
		added++;
	}
	count = (to->size - start) / sizeof(uint64_t) - 1;
	if (!to->failed)
		memcpy(to->bytes + start, &count, sizeof(count));
	return added;
}

/* The innermost frame that has an address, or the depth. */
static uint32_t find_leaf(const struct stack *stack)
{
	uint32_t leaf = 0;

	while (leaf < stack->depth && stack->frames[leaf]->kind == FRAME_INTERPRETED)
		leaf++;
	return leaf;
}

uint32_t perf_encode_sample(struct buffer *to, const struct perf_event_attr *attr,
			    const struct event *event)
{
	const struct sample *sample = &event->sample;
	uint32_t leaf = find_leaf(&sample->stack), left_out = 0;
	bool has_leaf = leaf < sample->stack.depth;
	bool in_kernel = has_leaf && sample->stack.frames[leaf]->kind == FRAME_KERNEL;
	size_t payload_size = MIN(sample->payload_size, MAX_PAYLOAD_SIZE), raw_size = 0;
	size_t start =
		perf_encode_begin(to, PERF_RECORD_SAMPLE,
				  in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);

	buffer_u64(to, perf_encode_id(sample->trigger));
	buffer_u64(to, has_leaf ? address_of(sample, leaf) : 0);
	buffer_u32(to, event->pid);
	buffer_u32(to, event->tid);
	buffer_u64(to, event->time_ns);
	if (attr->sample_type & PERF_SAMPLE_CPU)
		buffer_u64(to, sample->cpu);
	buffer_u64(to, sample->period);
	if (attr->sample_type & PERF_SAMPLE_RAW)
		raw_size = align_up(sizeof(uint32_t) + payload_size, sizeof(uint64_t));
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		left_out =
			sample->stack.depth -
			add_chain(to, sample, PERF_RECORD_MAX_SIZE - (to->size - start) - raw_size);
	if (raw_size) {
		buffer_u32(to, raw_size - sizeof(uint32_t));
		buffer_add(to, sample->payload, payload_size);
		if (!payload_size)
			buffer_u32(to, sample->wait_state);
	}
	perf_encode_end(to, start);
	return left_out;
}

static bool has_build_id(const struct mapping_event *mapping)
{
	return mapping->module->build_id.size && !mapping->module->build_id.is_hash;
}

/* Returns its size. perf, like the kernel, keeps only so much of a longer one. */
static uint8_t copy_build_id(uint8_t to[BUILD_ID_SIZE], const struct mapping_event *mapping)
{
	uint8_t size = MIN(mapping->module->build_id.size, BUILD_ID_SIZE);

	memcpy(to, mapping->module->build_id.bytes, size);
	return size;
}

static uint16_t mode_of(const struct mapping_event *mapping)
{
	return mapping->kind == FRAME_KERNEL ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

/* perf knows a JIT's code by this name, and the kernel's by the symbol that follows its own. */
static const char *path_of(const struct mapping_event *mapping)
{
	if (mapping->kind == FRAME_JIT)
		return "//anon";
	if (strcmp(mapping->module->path, MODULE_KERNEL) != 0)
		return mapping->module->path;
	return strcmp(mapping->path, MODULE_KERNEL) ? mapping->path : MODULE_KERNEL "_text";
}

/* What PERF_RECORD_MMAP2 has more than PERF_RECORD_MMAP. */
static void add_file_details(struct buffer *to, const struct mapping_event *mapping)
{
	if (has_build_id(mapping)) {
		uint8_t bytes[BUILD_ID_SIZE] = { 0 };

		buffer_u32(to, copy_build_id(bytes, mapping));
		buffer_add(to, bytes, sizeof(bytes));
	} else {
		buffer_u32(to, major(mapping->identity.device));
		buffer_u32(to, minor(mapping->identity.device));
		buffer_u64(to, mapping->identity.inode);
		buffer_u64(to, mapping->identity.generation);
	}
	buffer_u32(to, PROT_READ | PROT_EXEC);
	buffer_u32(to, MAP_PRIVATE);
}

/* samply knows the kernel's mappings only in the older record. */
static size_t begin_mapping(struct buffer *to, const struct event *event)
{
	const struct mapping_event *mapping = &event->mapping;
	bool is_user = mapping->kind != FRAME_KERNEL;
	uint16_t misc = is_user && has_build_id(mapping) ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0;
	size_t start = perf_encode_begin(to, is_user ? PERF_RECORD_MMAP2 : PERF_RECORD_MMAP,
					 misc | mode_of(mapping));

	buffer_u32(to, event->pid);
	buffer_u32(to, event->tid);
	buffer_u64(to, mapping->start);
	buffer_u64(to, mapping->end - mapping->start);
	buffer_u64(to, mapping->file_offset);
	if (is_user)
		add_file_details(to, mapping);
	perf_encode_text(to, path_of(mapping), sizeof(uint64_t));
	return start;
}

static size_t begin_comm(struct buffer *to, const struct event *event)
{
	size_t start = perf_encode_begin(
		to, PERF_RECORD_COMM, event->type == EVENT_EXEC ? PERF_RECORD_MISC_COMM_EXEC : 0);

	buffer_u32(to, event->pid);
	buffer_u32(to, event->tid);
	perf_encode_text(to, event->comm, sizeof(uint64_t));
	return start;
}

static size_t begin_fork(struct buffer *to, const struct event *event)
{
	size_t start = perf_encode_begin(to, PERF_RECORD_FORK, 0);

	buffer_u32(to, event->pid);
	buffer_u32(to, event->fork.parent_pid);
	buffer_u32(to, event->tid);
	buffer_u32(to, event->fork.parent_tid);
	buffer_u64(to, event->time_ns);
	return start;
}

static size_t begin_switch(struct buffer *to, const struct event *event)
{
	static const uint16_t miscs[SWITCH_KIND_COUNT] = {
		[SWITCH_OUT] = PERF_RECORD_MISC_SWITCH_OUT,
		[SWITCH_OUT_PREEMPTED] =
			PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
	};

	return perf_encode_begin(to, PERF_RECORD_SWITCH, miscs[event->context_switch.kind]);
}

static size_t begin_loss(struct buffer *to, const struct event *event)
{
	size_t start = perf_encode_begin(to, PERF_RECORD_LOST, 0);

	buffer_u64(to, perf_encode_id(0));
	buffer_u64(to, event->loss.count);
	return start;
}

void perf_encode_event(struct buffer *to, const struct perf_event_attr *attr,
		       const struct event *event)
{
	size_t start;

	if (event->type == EVENT_MAPPING)
		start = begin_mapping(to, event);
	else if (event->type == EVENT_COMM || event->type == EVENT_EXEC)
		start = begin_comm(to, event);
	else if (event->type == EVENT_FORK)
		start = begin_fork(to, event);
	else if (event->type == EVENT_SWITCH)
		start = begin_switch(to, event);
	else if (event->type == EVENT_LOSS &&
		 (event->loss.kind == LOSS_SAMPLES || event->loss.kind == LOSS_RECORDS))
		start = begin_loss(to, event);
	else
		return;
	buffer_u32(to, event->pid);
	buffer_u32(to, event->tid);
	buffer_u64(to, event->time_ns);
	if (attr->sample_type & PERF_SAMPLE_CPU)
		buffer_u64(to, event->type == EVENT_SWITCH ? event->context_switch.cpu : 0);
	buffer_u64(to, perf_encode_id(0));
	perf_encode_end(to, start);
}

void perf_encode_build_id(struct buffer *to, const struct mapping_event *mapping)
{
	struct perf_build_id_entry entry = {
		.header.type = PERF_USER_BUILD_ID,
		.header.misc = mode_of(mapping) | PERF_BUILD_ID_HAS_SIZE,
		.pid = HOST_PID,
	};
	const char *path = mapping->module->path;
	size_t start = to->size;

	if (!has_build_id(mapping))
		return;
	if (text_starts_with(path, MODULE_KERNEL))
		path = MODULE_KERNEL;
	if (strcmp(path, MODULE_VDSO) == 0 && mapping->start <= UINT32_MAX)
		path = PERF_VDSO_32;
	entry.size = copy_build_id(entry.bytes, mapping);
	buffer_add(to, &entry, sizeof(entry));
	perf_encode_text(to, path, PERF_STRING_ALIGNMENT);
	perf_encode_end(to, start);
}
