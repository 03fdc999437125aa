#include "formats/perf_data/description.h"

#include <time.h>

#define CLOCK_DATA_VERSION 1

#define TRACING_START PERF_TRACING_MAGIC "0.6"
#define TRACING_PAGE_SIZE 4096
#define TRACING_PAGE_FORMAT                                         \
	"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"  \
	"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n" \
	"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"  \
	"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n"

static bool keep_trigger(struct perf_description *description, const struct trigger *trigger)
{
	struct described_trigger kept = { perf_encode_attr(trigger), trigger->name,
					  trigger->format };

	return catalog_keep(&description->strings, &kept.name) &&
	       catalog_keep(&description->strings, &kept.format) &&
	       vector_push(&description->triggers, kept);
}

static bool keep_build_id(struct perf_description *description, const struct mapping_event *mapping)
{
	uint32_t id = mapping->module->id;

	if (!vector_extend(&description->has_module, (size_t)id + 1))
		return false;
	if (!description->has_module.items[id])
		perf_encode_build_id(&description->build_ids, mapping);
	description->has_module.items[id] = true;
	return !description->build_ids.failed;
}

struct error *perf_description_update(struct perf_description *description,
				      const struct event *event)
{
	if (event->type == EVENT_HEADER) {
		description->header = event->header;
		description->start_ns = event->time_ns;
		TRY_ALLOC(catalog_keep_header(&description->strings, &description->header));
	} else if (event->type == EVENT_TRIGGER) {
		TRY_ALLOC(keep_trigger(description, &event->trigger));
	} else if (event->type == EVENT_MAPPING) {
		TRY_ALLOC(keep_build_id(description, &event->mapping));
	} else if (event->type == EVENT_SAMPLE) {
		if (!description->last_sample_ns || event->time_ns < description->first_sample_ns)
			description->first_sample_ns = event->time_ns;
		description->last_sample_ns = MAX(description->last_sample_ns, event->time_ns);
	}
	return NULL;
}

static void add_string(struct buffer *to, const char *text)
{
	size_t start = to->size;
	uint32_t size;

	buffer_uint(to, 0, sizeof(size));
	perf_encode_text(to, text, PERF_STRING_ALIGNMENT);
	size = to->size - start - sizeof(size);
	if (!to->failed)
		memcpy(to->bytes + start, &size, sizeof(size));
}

static void add_known_string(struct buffer *to, const char *text)
{
	if (text && *text)
		add_string(to, text);
}

static void add_triggers(const struct perf_description *description, struct buffer *to)
{
	if (!description->triggers.count)
		return;
	buffer_u32(to, description->triggers.count);
	buffer_u32(to, description->triggers.items[0].attr.size);
	for (uint32_t id = 0; id < description->triggers.count; id++) {
		const struct described_trigger *trigger = &description->triggers.items[id];

		buffer_add(to, &trigger->attr, trigger->attr.size);
		buffer_u32(to, 1); /* how many ids */
		add_string(to, trigger->name);
		buffer_u64(to, perf_encode_id(id));
	}
}

static void add_file(struct buffer *to, const char *contents)
{
	buffer_u64(to, strlen(contents));
	buffer_text(to, contents);
}

/* Each tracepoint goes in a system of its own; several may have the same name. */
static void add_tracing_data(const struct perf_description *description, struct buffer *to)
{
	uint32_t count = 0;

	vector_for_each(trigger, &description->triggers)
		count += trigger->attr.type == PERF_TYPE_TRACEPOINT;
	if (!count)
		return;
	buffer_add(to, TRACING_START, sizeof(TRACING_START));
	buffer_u8(to, 0); /* little-endian */
	buffer_u8(to, sizeof(uint64_t));
	buffer_u32(to, TRACING_PAGE_SIZE);
	buffer_add(to, "header_page", sizeof("header_page"));
	add_file(to, TRACING_PAGE_FORMAT);
	buffer_add(to, "header_event", sizeof("header_event"));
	add_file(to, "");
	buffer_u32(to, 0); /* ftrace's own formats */
	buffer_u32(to, count);
	vector_for_each(trigger, &description->triggers) {
		if (trigger->attr.type != PERF_TYPE_TRACEPOINT)
			continue;
		buffer_add(to, trigger->name, strcspn(trigger->name, ":"));
		buffer_u8(to, 0);
		buffer_u32(to, 1);
		add_file(to, trigger->format);
	}
	buffer_u32(to, 0); /* kallsyms */
	buffer_u32(to, 0); /* printk's formats */
	add_file(to, "");  /* the names of tasks */
}

static void add_pair(struct buffer *to, uint64_t first, uint64_t second, size_t size)
{
	buffer_uint(to, first, size);
	buffer_uint(to, second, size);
}

void perf_description_encode(const struct perf_description *description, enum perf_feature feature,
			     struct buffer *to)
{
	const struct header *header = &description->header;

	if (feature == PERF_FEATURE_TRACING_DATA) {
		add_tracing_data(description, to);
	} else if (feature == PERF_FEATURE_BUILD_ID) {
		buffer_add(to, description->build_ids.bytes, description->build_ids.size);
	} else if (feature == PERF_FEATURE_HOSTNAME) {
		add_known_string(to, header->hostname);
	} else if (feature == PERF_FEATURE_OSRELEASE) {
		add_known_string(to, header->kernel_release);
	} else if (feature == PERF_FEATURE_VERSION) {
		add_string(to, "dwprof " DWPROF_VERSION);
	} else if (feature == PERF_FEATURE_ARCH && header->arch != ARCH_UNKNOWN) {
		add_string(to, arch_name(header->arch));
	} else if (feature == PERF_FEATURE_NRCPUS && header->cpu_count) {
		add_pair(to, header->cpu_count, header->cpu_count, sizeof(uint32_t));
	} else if (feature == PERF_FEATURE_CMDLINE && header->command_line) {
		buffer_u32(to, 1); /* it is already quoted, so one word */
		add_string(to, header->command_line);
	} else if (feature == PERF_FEATURE_EVENT_DESC) {
		add_triggers(description, to);
	} else if (feature == PERF_FEATURE_SAMPLE_TIME && description->last_sample_ns) {
		add_pair(to, description->first_sample_ns, description->last_sample_ns,
			 sizeof(uint64_t));
	} else if (feature == PERF_FEATURE_CLOCK_DATA && header->wall_time_ns) {
		add_pair(to, CLOCK_DATA_VERSION, CLOCK_MONOTONIC, sizeof(uint32_t));
		add_pair(to, header->wall_time_ns, description->start_ns, sizeof(uint64_t));
	}
}

void perf_description_deinit(struct perf_description *description)
{
	vector_deinit(&description->triggers);
	vector_deinit(&description->has_module);
	buffer_deinit(&description->build_ids);
	catalog_deinit(&description->strings);
}
