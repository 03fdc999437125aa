#include "formats/perf_data/metadata.h"

#include <errno.h>

#include "core/text.h"
#include "formats/perf_data/tracing.h"

void perf_metadata_init(struct perf_metadata *metadata, struct catalog *catalog)
{
	*metadata = (struct perf_metadata){
		.catalog = catalog,
		.header = { .format = "perf.data",
			    .format_version = 2,
			    .recorder = "perf",
			    .backend = "perf",
			    .hostname = "",
			    .kernel_release = "",
			    .command_line = "" },
		.names.catalog = catalog,
	};
}

void perf_metadata_deinit(struct perf_metadata *metadata)
{
	perf_attrs_deinit(&metadata->attrs);
	stored_names_deinit(&metadata->names);
	map_deinit(&metadata->modules);
	buffer_deinit(&metadata->kernel.kallsyms);
}

/* The text ends at a NUL, or with the bytes. */
static struct error *intern(struct perf_metadata *metadata, struct cursor bytes, const char **text)
{
	*text = catalog_text(metadata->catalog, (const char *)bytes.bytes + bytes.position,
			     cursor_left(&bytes));
	TRY_ALLOC(*text);
	return NULL;
}

static struct error *intern_buffer(struct perf_metadata *metadata, const struct buffer *buffer,
				   const char **text)
{
	TRY_ALLOC(!buffer->failed);
	return intern(metadata, cursor_over(buffer->bytes, buffer->size), text);
}

/* A feature's string has its length before it. */
static struct error *take_string(struct perf_metadata *metadata, struct cursor *bytes,
				 const char **text)
{
	return intern(metadata, cursor_slice(bytes, cursor_u32(bytes)), text);
}

static struct error *set_recorder(struct perf_metadata *metadata, const char *name,
				  const char *version)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	buffer_printf(&text, "%s%s%s", name, *version ? " " : "", version);
	return intern_buffer(metadata, &text, &metadata->header.recorder);
}

static struct error *take_hostname(struct perf_metadata *metadata, struct cursor bytes)
{
	return take_string(metadata, &bytes, &metadata->header.hostname);
}

static struct error *take_release(struct perf_metadata *metadata, struct cursor bytes)
{
	return take_string(metadata, &bytes, &metadata->header.kernel_release);
}

static struct error *take_version(struct perf_metadata *metadata, struct cursor bytes)
{
	const char *version;

	TRY(take_string(metadata, &bytes, &version));
	return set_recorder(metadata, "perf", version);
}

static struct error *take_arch(struct perf_metadata *metadata, struct cursor bytes)
{
	const char *name;

	TRY(take_string(metadata, &bytes, &name));
	metadata->has_arch = *name;
	if (strcmp(name, "x86_64") == 0)
		metadata->header.arch = ARCH_X86_64;
	else if (strcmp(name, "aarch64") == 0 || strcmp(name, "arm64") == 0)
		metadata->header.arch = ARCH_ARM64;
	else if (text_starts_with(name, "arm"))
		metadata->header.arch = ARCH_ARM;
	else if (text_ends_with(name, "86"))
		metadata->header.arch = ARCH_X86;
	return NULL;
}

static struct error *take_cpu_count(struct perf_metadata *metadata, struct cursor bytes)
{
	cursor_u32(&bytes); /* those that are present; those that are online follow */
	metadata->header.cpu_count = cursor_u32(&bytes);
	return NULL;
}

static struct error *take_command_line(struct perf_metadata *metadata, struct cursor bytes)
{
	CLEANUP(buffer_deinit) struct buffer line = { 0 };

	for (uint32_t count = cursor_u32(&bytes); count && cursor_left(&bytes); count--) {
		const char *word;

		TRY(take_string(metadata, &bytes, &word));
		buffer_text(&line, line.size ? " " : "");
		text_quote_for_shell(&line, word);
	}
	return intern_buffer(metadata, &line, &metadata->header.command_line);
}

static struct error *take_clock(struct perf_metadata *metadata, struct cursor bytes)
{
	cursor_skip(&bytes, 2 * sizeof(uint32_t)); /* a version, and which clock it is */
	metadata->header.wall_time_ns = cursor_u64(&bytes);
	metadata->clock_time_ns = cursor_u64(&bytes);
	return NULL;
}

/* Without its size an id is 20 bytes, padded with zeros if it is an MD5 or an xxHash. */
static struct build_id build_id_of(const struct perf_build_id_entry *entry)
{
	static const uint8_t zeros[sizeof(entry->bytes)];
	size_t size = sizeof(entry->bytes);

	if (entry->header.misc & PERF_BUILD_ID_HAS_SIZE)
		return build_id_from(entry->bytes, MIN(entry->size, size));
	if (memcmp(entry->bytes + 16, zeros, size - 16) == 0)
		size = memcmp(entry->bytes + 8, zeros, 8) == 0 ? 8 : 16;
	return build_id_from(entry->bytes, memcmp(entry->bytes, zeros, size) == 0 ? 0 : size);
}

static struct error *take_build_ids(struct perf_metadata *metadata, struct cursor bytes)
{
	while (cursor_left(&bytes)) {
		struct perf_build_id_entry entry;
		const struct module *module;
		struct build_id id;
		const char *path;
		uint16_t mode;

		cursor_copy(&bytes, &entry, sizeof(entry));
		TRY(intern(metadata, cursor_slice(&bytes, entry.header.size - sizeof(entry)),
			   &path));
		mode = entry.header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
		if (bytes.failed || mode >= PERF_RECORD_MISC_GUEST_KERNEL)
			continue;
		id = build_id_of(&entry);
		/* Where perf found a vmlinux, it lists the kernel by that file's path. */
		if (strcmp(path, MODULE_KERNEL) == 0 ||
		    (mode == PERF_RECORD_MISC_KERNEL &&
		     text_starts_with(text_basename(path), "vmlinux")))
			metadata->kernel.build_id = id;
		module = catalog_module(metadata->catalog, path, &id);
		TRY_ALLOC(module && map_set(&metadata->modules, (uintptr_t)path, module));
	}
	return NULL;
}

static struct error *take_event_names(struct perf_metadata *metadata, struct cursor bytes)
{
	uint32_t count = cursor_u32(&bytes), attr_size = cursor_u32(&bytes);

	for (uint32_t i = 0; i < count && i < metadata->attrs.list.count; i++) {
		struct perf_attr *attr;
		uint32_t id_count;
		struct cursor ids;
		const char *name;

		cursor_skip(&bytes, attr_size);
		id_count = cursor_u32(&bytes);
		TRY(take_string(metadata, &bytes, &name));
		ids = cursor_slice(&bytes, id_count * sizeof(uint64_t));
		attr = perf_attrs_by_id(&metadata->attrs, cursor_u64(&ids));
		if (*name)
			(attr ? attr : &metadata->attrs.list.items[i])->name = name;
	}
	return NULL;
}

static struct error *take_tracing_data(struct perf_metadata *metadata, struct cursor bytes)
{
	return perf_tracing_parse(bytes, &metadata->attrs, metadata->catalog);
}

static struct error *refuse_counts(struct perf_metadata *metadata, struct cursor bytes)
{
	return error_new(ENOTSUP, "it holds the counts of perf stat, and no samples: read it with "
				  "perf stat report");
}

static struct error *take_simpleperf_info(struct perf_metadata *metadata, struct cursor bytes)
{
	struct simpleperf_info *info = &metadata->simpleperf;

	TRY(simpleperf_info_parse(info, bytes, &metadata->attrs, metadata->catalog));
	metadata->header.pointer_auth_mask = info->pointer_auth_mask;
	return set_recorder(metadata, "simpleperf", info->version ?: "");
}

static struct error *take_simpleperf_files(struct perf_metadata *metadata, struct cursor bytes)
{
	return stored_names_parse(&metadata->names, bytes, false);
}

static struct error *take_simpleperf_files2(struct perf_metadata *metadata, struct cursor bytes)
{
	return stored_names_parse(&metadata->names, bytes, true);
}

static struct error *(*const feature_readers[PERF_FEATURE_BITS])(struct perf_metadata *,
								 struct cursor) = {
	[PERF_FEATURE_TRACING_DATA] = take_tracing_data,
	[PERF_FEATURE_BUILD_ID] = take_build_ids,
	[PERF_FEATURE_HOSTNAME] = take_hostname,
	[PERF_FEATURE_OSRELEASE] = take_release,
	[PERF_FEATURE_VERSION] = take_version,
	[PERF_FEATURE_ARCH] = take_arch,
	[PERF_FEATURE_NRCPUS] = take_cpu_count,
	[PERF_FEATURE_CMDLINE] = take_command_line,
	[PERF_FEATURE_EVENT_DESC] = take_event_names,
	[PERF_FEATURE_STAT] = refuse_counts,
	[PERF_FEATURE_CLOCK_DATA] = take_clock,
	[SIMPLEPERF_FEATURE_FILE] = take_simpleperf_files,
	[SIMPLEPERF_FEATURE_META_INFO] = take_simpleperf_info,
	[SIMPLEPERF_FEATURE_FILE2] = take_simpleperf_files2,
};

bool perf_metadata_wants_feature(uint64_t feature)
{
	return feature < PERF_FEATURE_BITS && feature_readers[feature];
}

struct error *perf_metadata_take_feature(struct perf_metadata *metadata, uint64_t feature,
					 struct cursor bytes)
{
	if (!perf_metadata_wants_feature(feature))
		return NULL;
	if (feature >= SIMPLEPERF_FEATURE_FILE && !metadata->is_simpleperf) {
		metadata->is_simpleperf = true;
		metadata->header.recorder = "simpleperf";
	}
	return feature_readers[feature](metadata, bytes);
}

static struct cursor rest_of(struct cursor *bytes)
{
	return cursor_slice(bytes, cursor_left(bytes));
}

static struct error *take_attr(struct perf_metadata *metadata, struct cursor body)
{
	struct cursor start = body, attr;
	uint32_t size;

	cursor_u32(&start); /* the type */
	size = cursor_u32(&start);
	attr = cursor_slice(&body, size ? size : PERF_ATTR_SIZE_VER0);
	return perf_attrs_add(&metadata->attrs, attr, rest_of(&body));
}

/* How a pipe named its events before Linux 3.12. */
static struct error *take_event_type(struct perf_metadata *metadata, struct cursor body)
{
	uint64_t config = cursor_u64(&body);

	vector_for_each(attr, &metadata->attrs.list) {
		if (attr->attr.config == config && !attr->name)
			return intern(metadata, body, &attr->name);
	}
	return NULL;
}

static struct error *take_event_update(struct perf_metadata *metadata, struct cursor body)
{
	uint64_t kind = cursor_u64(&body);
	struct perf_attr *attr = perf_attrs_by_id(&metadata->attrs, cursor_u64(&body));

	return attr && kind == PERF_EVENT_UPDATE_NAME ? intern(metadata, body, &attr->name) : NULL;
}

static struct error *take_simpleperf_ids(struct perf_metadata *metadata, struct cursor body)
{
	for (uint64_t count = cursor_u64(&body); count && cursor_left(&body); count--) {
		uint64_t index = cursor_u64(&body);

		TRY(perf_attrs_add_id(&metadata->attrs, index, cursor_u64(&body)));
	}
	return NULL;
}

static struct error *take_simpleperf_kallsyms(struct perf_metadata *metadata, struct cursor body)
{
	struct cursor text = cursor_slice(&body, cursor_u32(&body));
	struct buffer *kallsyms = &metadata->kernel.kallsyms;

	kallsyms->size = 0;
	buffer_add(kallsyms, text.bytes, text.size);
	TRY_ALLOC(!kallsyms->failed);
	return NULL;
}

struct error *perf_metadata_take_record(struct perf_metadata *metadata, struct cursor record,
					bool *is_known)
{
	struct cursor body = record;
	uint32_t type = cursor_u32(&body);
	uint64_t feature;

	cursor_seek(&body, sizeof(struct perf_event_header));
	*is_known = (type >= PERF_USER_ATTR && type <= PERF_USER_SCHEDSTAT_DOMAIN) ||
		    (type >= SIMPLEPERF_KERNEL_SYMBOL && type <= SIMPLEPERF_DEBUG);
	switch (type) {
	case PERF_USER_ATTR:
		return take_attr(metadata, body);
	case PERF_USER_EVENT_TYPE:
		return take_event_type(metadata, body);
	case PERF_USER_BUILD_ID:
		return take_build_ids(metadata, record);
	case PERF_USER_EVENT_UPDATE:
		return take_event_update(metadata, body);
	case PERF_USER_FEATURE:
		feature = cursor_u64(&body);
		return perf_metadata_take_feature(metadata, feature, rest_of(&body));
	case SIMPLEPERF_KERNEL_SYMBOL:
		return take_simpleperf_kallsyms(metadata, body);
	case SIMPLEPERF_UNWINDING_RESULT:
		simpleperf_info_take_failure(&metadata->simpleperf, body);
		return NULL;
	case SIMPLEPERF_EVENT_ID:
		return take_simpleperf_ids(metadata, body);
	case PERF_USER_TRACING_DATA: /* an early simpleperf's, which has the data within it */
	case SIMPLEPERF_TRACING_DATA:
		return take_tracing_data(metadata, cursor_slice(&body, cursor_u32(&body)));
	default:
		return NULL;
	}
}

/* perf asks for all of an architecture's registers, so their mask gives it away. */
void perf_metadata_guess_arch(struct perf_metadata *metadata)
{
	if (metadata->has_arch)
		return;
	metadata->header.arch = ARCH_HOST;
	vector_for_each(attr, &metadata->attrs.list) {
		uint64_t mask = attr->attr.sample_regs_user;

		if ((mask & (BIT(ARM64_PC + 1) - 1)) == BIT(ARM64_PC + 1) - 1)
			metadata->header.arch = ARCH_ARM64;
		else if (mask == 0xff0fff)
			metadata->header.arch = ARCH_X86_64;
	}
}
