#include "formats/perf_data/translator.h"

#include <sys/mman.h>

#include "core/text.h"
#include "formats/perf_record.h"
#include "formats/perf_sample.h"

#define HEADER_SIZE sizeof(struct perf_event_header)
#define MMAP2_PROTECTION_OFFSET 64

/* From the perf_event.h of kernels that are newer than a build machine's headers may be. */
#define RECORD_CALLCHAIN_DEFERRED 22
#define MISC_LOST_BY_FILTER (1 << 15)

/* simpleperf's mark on a mapping of code that Android's runtime compiled. */
#define SIMPLEPERF_PROTECTION_JIT 0x4000

static void keep_time(struct perf_translator *translator, struct event *event)
{
	if (!event->time_ns || event->time_ns >= PERF_WAIT_SUMS_TIME_NS)
		event->time_ns = translator->time_ns;
	translator->time_ns = MAX(translator->time_ns, event->time_ns);
}

static struct error *emit(struct perf_translator *translator, struct event *event)
{
	keep_time(translator, event);
	return stage_take(translator->stage, event);
}

static struct error *announce(struct perf_translator *translator, struct perf_attr *attr)
{
	struct perf_metadata *metadata = translator->metadata;

	return perf_attrs_announce(&metadata->attrs, attr, metadata->catalog, translator->stage,
				   translator->time_ns);
}

struct error *perf_translator_begin(struct perf_translator *translator, uint64_t time_ns)
{
	struct perf_metadata *metadata = translator->metadata;
	struct event event = { .type = EVENT_HEADER, .time_ns = time_ns };

	translator->deferred.stage = translator->stage;
	perf_metadata_guess_arch(metadata);
	event.header = metadata->header;
	if (event.header.wall_time_ns)
		event.header.wall_time_ns += time_ns - metadata->clock_time_ns;
	/* A lone address is no stack. */
	event.header.lacks_stack_ends = true;
	vector_for_each(attr, &metadata->attrs.list) {
		translator->has_waits |= perf_attr_is_of_waits(attr);
		if ((attr->attr.sample_type & PERF_SAMPLE_CALLCHAIN) || perf_attr_is_of_waits(attr))
			event.header.lacks_stack_ends = false;
		if (attr->attr.sample_type & PERF_SAMPLE_STACK_USER)
			event.header.stack_bytes =
				MAX(event.header.stack_bytes, attr->attr.sample_stack_user);
	}
	TRY(emit(translator, &event));
	vector_for_each(attr, &metadata->attrs.list) {
		if (!perf_attr_is_dummy(attr))
			TRY(announce(translator, attr));
	}
	/* No record names the idle task. */
	return emit(translator, &(struct event){ .type = EVENT_COMM, .comm = "swapper" });
}

/* simpleperf, and older kernels for 32-bit Arm, may leave the sampled address out of the chain. */
static struct error *add_leaf(struct perf_translator *translator, struct perf_sample *decoded)
{
	const struct perf_metadata *metadata = translator->metadata;
	struct sample *sample = &decoded->event.sample;

	if (!decoded->address || (!metadata->is_simpleperf && metadata->header.arch != ARCH_ARM))
		return NULL;
	if (decoded->is_in_kernel && !sample->kernel_depth) {
		sample->kernel_chain = &decoded->address;
		sample->kernel_depth = 1;
	}
	if (sample->kernel_depth || !sample->user_depth ||
	    sample->user_chain[0] == decoded->address)
		return NULL;
	TRY_ALLOC(vector_reserve(&translator->chain, (size_t)sample->user_depth + 1));
	translator->chain.items[0] = decoded->address;
	memcpy(translator->chain.items + 1, sample->user_chain,
	       sample->user_depth++ * sizeof(uint64_t));
	sample->user_chain = translator->chain.items;
	return NULL;
}

/* `dwprof convert` keeps it as the raw data. */
static void take_wait_state(const struct perf_attr *attr, struct sample *sample)
{
	struct cursor raw = cursor_over(sample->payload, sample->payload_size);
	uint32_t state;

	if (raw.size != sizeof(state) ||
	    trigger_kind_by_name(attr->name, attr->attr.type) != TRIGGER_WAITS)
		return;
	state = cursor_u32(&raw);
	sample->wait_state = state < WAIT_STATE_COUNT ? state : WAIT_NONE;
	sample->payload_size = 0;
}

static struct error *emit_sample(struct perf_translator *translator, struct perf_attr *attr,
				 const struct perf_sample *decoded)
{
	struct event event = decoded->event;

	TRY(announce(translator, attr));
	event.sample.trigger = attr->trigger;
	take_wait_state(attr, &event.sample);
	translator->sample_count++;
	if (!decoded->deferred_cookie || event.sample.snapshot)
		return emit(translator, &event);
	keep_time(translator, &event);
	return perf_deferred_take_sample(&translator->deferred, &event, decoded->deferred_cookie);
}

/* A group's leader samples for all members. Each member's period is the rise in its count. */
static struct error *emit_counters(struct perf_translator *translator,
				   const struct perf_attr *leader, struct perf_sample *decoded)
{
	struct perf_counter counter;

	while (perf_sample_next_counter(decoded, &leader->attr, &counter)) {
		struct perf_attr *attr = perf_attrs_by_id(&translator->metadata->attrs, counter.id);
		/* An inherited counter has a value for each thread. */
		uint64_t key =
			leader->attr.inherit ? map_key(decoded->event.tid, counter.id) : counter.id;
		uint64_t last = map_get_number(&translator->counters, key);

		translator->omissions.without_event += !attr;
		if (!attr || counter.value == last || !counter.value)
			continue;
		TRY_ALLOC(map_set_number(&translator->counters, key, counter.value));
		decoded->event.sample.period = counter.value - (counter.value > last ? last : 0);
		TRY(emit_sample(translator, attr, decoded));
	}
	return NULL;
}

/* Sets *@is_damaged if the record is too short for its fields. */
static struct error *decode_sample(struct perf_translator *translator, const struct perf_attr *attr,
				   struct cursor record, struct perf_sample *decoded,
				   bool *is_damaged)
{
	const struct perf_metadata *metadata = translator->metadata;
	struct sample *sample = &decoded->event.sample;

	*is_damaged = !perf_sample_decode(record, &attr->attr, metadata->header.arch, decoded);
	if (!*is_damaged && (attr->attr.sample_type & PERF_SAMPLE_RAW) &&
	    perf_attr_is_of_waits(attr))
		TRY(perf_waits_decode(&translator->waits, decoded, is_damaged));
	translator->omissions.damaged += *is_damaged;
	if (*is_damaged)
		return NULL;
	sample->chain_kind = metadata->is_simpleperf ? CHAIN_OF_CALLS : CHAIN_AS_RECORDED;
	sample->cgroup = map_get(&translator->cgroups, decoded->cgroup_id);
	if (metadata->is_simpleperf)
		sample->user_chain_end =
			simpleperf_info_chain_end(&metadata->simpleperf, &decoded->event);
	return NULL;
}

/* Gives out the wait of simpleperf's that @event ends, if there is one. */
static struct error *end_wait(struct perf_translator *translator, const struct event *event)
{
	OWNED(free)
	struct simpleperf_wait *wait =
		simpleperf_waits_follow(&translator->simpleperf_waits, event);
	struct perf_sample decoded;
	struct sample *sample = &decoded.event.sample;
	struct perf_attr *attr;
	struct cursor record;
	bool is_damaged;

	if (!wait)
		return NULL;
	record = cursor_over(wait->record, wait->size);
	attr = perf_attrs_of_record(&translator->metadata->attrs, record);
	if (!attr)
		return NULL;
	TRY(decode_sample(translator, attr, record, &decoded, &is_damaged));
	if (is_damaged)
		return NULL;
	sample->period = MAX(excess(event->time_ns, wait->start_ns), 1);
	sample->wait_state = wait->state;
	sample->user_chain_end = wait->chain_end;
	sample->payload_size = 0;
	decoded.event.time_ns = wait->start_ns + sample->period;
	TRY(add_leaf(translator, &decoded));
	return emit_sample(translator, attr, &decoded);
}

static struct error *take_sample(struct perf_translator *translator, struct perf_attr *attr,
				 struct cursor record)
{
	struct perf_sample decoded;
	bool is_damaged;

	TRY(decode_sample(translator, attr, record, &decoded, &is_damaged));
	if (is_damaged)
		return NULL;
	TRY(end_wait(translator, &decoded.event));
	if (attr->begins_waits)
		return simpleperf_waits_begin(&translator->simpleperf_waits, &decoded.event,
					      record);
	TRY(add_leaf(translator, &decoded));
	if ((attr->attr.sample_type & PERF_SAMPLE_READ) &&
	    (attr->attr.read_format & PERF_FORMAT_ID))
		return emit_counters(translator, attr, &decoded);
	return emit_sample(translator, attr, &decoded);
}

/* The kernel's own mapping is named for a symbol, whose address is in the place of the offset. */
static struct error *take_kernel_mapping(struct perf_metadata *metadata,
					 struct mapping_event *mapping)
{
	struct perf_kernel *kernel = &metadata->kernel;

	kernel->landmark = catalog_string(metadata->catalog, mapping->path + strlen(MODULE_KERNEL));
	TRY_ALLOC(kernel->landmark);
	kernel->landmark_address = mapping->file_offset;
	if (mapping->build_id.size)
		kernel->build_id = mapping->build_id;
	mapping->build_id = kernel->build_id;
	mapping->path = MODULE_KERNEL;
	return NULL;
}

static uint32_t protection_of(struct cursor record, struct perf_event_header header)
{
	if (header.type == PERF_RECORD_MMAP)
		return header.misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC;
	cursor_seek(&record, MMAP2_PROTECTION_OFFSET);
	return cursor_u32(&record);
}

/*
 * simpleperf lists generated code by its address, and all else by its place in a file. That
 * includes the dex files which Android's runtime has unpacked into anonymous memory.
 */
static struct error *take_simpleperf_mapping(struct perf_metadata *metadata, struct event *event,
					     const char *path, uint32_t protection)
{
	struct mapping_event *mapping = &event->mapping;
	bool is_anonymous = mapping->kind == FRAME_JIT || text_starts_with(path, "/memfd:");
	bool is_generated = (protection & SIMPLEPERF_PROTECTION_JIT) ||
			    (is_anonymous && (protection & PROT_EXEC) &&
			     !stored_names_has_functions(&metadata->names, path));

	/* Its own time may be of another clock, or long before the recording. */
	event->time_ns = 0;
	if (mapping->kind == FRAME_KERNEL)
		return NULL;
	mapping->kind = is_generated ? FRAME_JIT : FRAME_USER;
	if (is_generated)
		TRY_ALLOC(mapping->module = catalog_module(metadata->catalog, path, NULL));
	return NULL;
}

/*
 * The kernel names the machine, so a 32-bit perf shows only in the few registers that it asks for.
 */
static bool is_from_32_bit_perf(const struct perf_metadata *metadata)
{
	vector_for_each(attr, &metadata->attrs.list) {
		if (attr->attr.sample_regs_user)
			return attr->attr.sample_regs_user <= UINT16_MAX;
	}
	return arch_is_32_bit(metadata->header.arch);
}

/* The name by which the file lists a mapping's build id. perf calls only its own vdso "[vdso]". */
static const char *listed_name(const struct perf_metadata *metadata,
			       const struct mapping_event *mapping)
{
	bool is_vdso_32 = strcmp(mapping->path, MODULE_VDSO) == 0 && mapping->start <= UINT32_MAX;

	return is_vdso_32 && !metadata->is_simpleperf && !is_from_32_bit_perf(metadata)
		       ? PERF_VDSO_32
		       : mapping->path;
}

static struct error *take_mapping(struct perf_translator *translator, struct event *event,
				  uint32_t protection, bool is_data)
{
	struct perf_metadata *metadata = translator->metadata;
	struct mapping_event *mapping = &event->mapping;
	const struct module *listed;
	const char *path;

	if (mapping->end < mapping->start)
		mapping->end = UINT64_MAX;
	if (mapping->kind == FRAME_KERNEL && text_starts_with(mapping->path, MODULE_KERNEL))
		TRY(take_kernel_mapping(metadata, mapping));
	/* `perf inject -B` names the vdso by a copy of it, which it then deletes. */
	if (text_starts_with(mapping->path, "/tmp/perf-vdso.so-") ||
	    strcmp(mapping->path, PERF_VDSO_32) == 0)
		mapping->path = MODULE_VDSO;
	/* Interpreted Java is in files that are mapped as data. */
	if (is_data && !metadata->is_simpleperf)
		return NULL;
	path = catalog_string(metadata->catalog, listed_name(metadata, mapping));
	TRY_ALLOC(path);
	listed = map_get(&metadata->modules, (uintptr_t)path);
	if (listed && !mapping->build_id.size)
		mapping->build_id = listed->build_id;
	if (!metadata->is_simpleperf)
		return emit(translator, event);
	path = catalog_text(metadata->catalog, path, text_path_length(path));
	TRY_ALLOC(path);
	if (is_data && !stored_names_has_file(&metadata->names, path))
		return NULL;
	TRY(take_simpleperf_mapping(metadata, event, path, protection));
	TRY(stored_names_place(&metadata->names, path, mapping, protection & PROT_EXEC));
	return emit(translator, event);
}

/* A BPF program, or a trampoline: code of the kernel that is in no module. */
static struct error *take_kernel_symbol(struct perf_translator *translator, struct cursor body)
{
	struct perf_metadata *metadata = translator->metadata;
	uint64_t start = cursor_u64(&body);
	uint32_t size = cursor_u32(&body);
	uint16_t flags = cursor_u32(&body) >> 16;
	const char *name = catalog_string(metadata->catalog, cursor_string(&body));
	struct event event = {
		.type = EVENT_MAPPING,
		.pid = UINT32_MAX,
		.mapping = { .start = start,
			     .end = start + size,
			     .path = name,
			     .kind = FRAME_KERNEL },
	};

	TRY_ALLOC(name);
	if (body.failed || (flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		return NULL;
	TRY(stored_names_add_kernel_code(&metadata->names, name, start, size));
	return emit(translator, &event);
}

static struct error *take_cgroup(struct perf_translator *translator, struct cursor body)
{
	uint64_t id = cursor_u64(&body);
	const char *path = catalog_string(translator->metadata->catalog, cursor_string(&body));

	TRY_ALLOC(path && (!id || map_set(&translator->cgroups, id, path)));
	return NULL;
}

static struct error *emit_loss(struct perf_translator *translator, enum loss_kind kind,
			       uint64_t count)
{
	struct event event = { .type = EVENT_LOSS, .loss = { kind, count } };

	return count ? emit(translator, &event) : NULL;
}

/* With a time, this is a loss in the hardware. Without one, it is perf's total for an event. */
static struct error *take_lost_samples(struct perf_translator *translator, struct cursor record,
				       uint16_t misc)
{
	uint64_t time_ns = perf_attrs_time_of(&translator->metadata->attrs, record), count;

	cursor_skip(&record, HEADER_SIZE);
	count = misc & MISC_LOST_BY_FILTER ? 0 : cursor_u64(&record);
	if (time_ns)
		return emit_loss(translator, LOSS_SAMPLES, count);
	translator->lost_in_all += count;
	return NULL;
}

static struct error *take_deferred_chain(struct perf_translator *translator,
					 const struct perf_attr *attr, struct cursor record)
{
	struct event event;
	struct cursor body = perf_record_split(record, &attr->attr, &event);
	uint64_t cookie = cursor_u64(&body), depth = cursor_u64(&body);
	struct cursor addresses = cursor_slice(&body, MIN(depth, UINT16_MAX) * sizeof(uint64_t));

	if (!body.failed)
		return perf_deferred_take_chain(&translator->deferred, event.tid, cookie,
						addresses);
	translator->omissions.damaged++;
	return NULL;
}

static struct error *take_exit(struct perf_translator *translator, struct event *event)
{
	TRY(perf_deferred_end_thread(&translator->deferred, event->tid));
	if (!translator->has_waits)
		return emit(translator, event);
	/* The sums of its waits are still to come, and need its name and its mappings. */
	keep_time(translator, event);
	return NULL;
}

static struct error *take_side_band(struct perf_translator *translator,
				    const struct perf_attr *attr, struct cursor record,
				    struct perf_event_header header)
{
	struct event event;
	enum perf_record_result result = perf_record_decode(record, &attr->attr, &event);

	if (result == PERF_RECORD_IS_DAMAGED) {
		translator->omissions.damaged++;
		return NULL;
	}
	if (event.type == EVENT_MAPPING) {
		if ((header.misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_GUEST_KERNEL)
			return NULL;
		return take_mapping(translator, &event, protection_of(record, header),
				    result == PERF_RECORD_IS_UNUSED);
	}
	/* An older simpleperf has each event report an exec, which must count only once. */
	if (event.type == EVENT_EXEC && translator->metadata->is_simpleperf &&
	    attr != translator->metadata->attrs.list.items)
		event.type = EVENT_COMM;
	if (event.type == EVENT_EXIT)
		return take_exit(translator, &event);
	if (result == PERF_RECORD_IS_EVENT)
		TRY(end_wait(translator, &event));
	if (translator->has_waits)
		TRY(perf_waits_follow(&translator->waits, &event));
	/* perf has one ring for all records, and nearly all of those are samples. */
	if (header.type == PERF_RECORD_LOST) {
		event.loss.kind = LOSS_SAMPLES;
		translator->lost_in_ring += event.loss.count;
	}
	return result == PERF_RECORD_IS_EVENT ? emit(translator, &event) : NULL;
}

struct error *perf_translator_take(struct perf_translator *translator, struct cursor record)
{
	struct perf_attr *attr = perf_attrs_of_record(&translator->metadata->attrs, record);
	struct perf_event_header header;
	struct cursor body = record;

	cursor_copy(&body, &header, sizeof(header));
	if (unlikely(!attr)) {
		translator->omissions.without_event += header.type == PERF_RECORD_SAMPLE;
		return NULL;
	}
	switch (header.type) {
	case PERF_RECORD_SAMPLE:
		return take_sample(translator, attr, record);
	case PERF_RECORD_LOST_SAMPLES:
		return take_lost_samples(translator, record, header.misc);
	case PERF_RECORD_KSYMBOL:
		return take_kernel_symbol(translator, body);
	case PERF_RECORD_CGROUP:
		return take_cgroup(translator, body);
	case RECORD_CALLCHAIN_DEFERRED:
		return take_deferred_chain(translator, attr, record);
	default:
		if (header.type && header.type < RECORD_CALLCHAIN_DEFERRED)
			return take_side_band(translator, attr, record, header);
		translator->omissions.unknown++;
		translator->omissions.unknown_type = header.type;
		return NULL;
	}
}

struct error *perf_translator_end(struct perf_translator *translator, bool is_complete)
{
	const struct simpleperf_info *info = &translator->metadata->simpleperf;
	uint64_t lost_in_all = MAX(translator->lost_in_all, info->lost_in_kernel);

	/* The kernel reports a loss with the next record, so the last one is only in the totals. */
	TRY(emit_loss(translator, LOSS_SAMPLES, excess(lost_in_all, translator->lost_in_ring)));
	for (enum loss_kind kind = 0; kind < LOSS_KIND_COUNT; kind++)
		TRY(emit_loss(translator, kind, info->losses[kind]));
	return is_complete ? emit(translator, &(struct event){ .type = EVENT_END }) : NULL;
}

void perf_translator_deinit(struct perf_translator *translator)
{
	perf_deferred_deinit(&translator->deferred);
	perf_waits_deinit(&translator->waits);
	simpleperf_waits_deinit(&translator->simpleperf_waits);
	map_deinit(&translator->counters);
	map_deinit(&translator->cgroups);
	vector_deinit(&translator->chain);
}
