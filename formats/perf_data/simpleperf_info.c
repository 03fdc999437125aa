/* The keys are those of cmd_record.cpp in simpleperf, and the codes those of OfflineUnwinder.h. */
#include "formats/perf_data/simpleperf_info.h"

#include "core/buffer.h"

/* Its unwinder stops there. A longer chain was joined from those of several samples. */
#define MAX_UNWOUND_DEPTH 512

enum unwinding_error {
	UNWINDING_MEMORY_INVALID = 1,
	UNWINDING_INVALID_MAP = 4,
	UNWINDING_TOO_MANY_FRAMES,
	UNWINDING_INVALID_ELF = 7,
};

/* A line for each event in turn: "NAME,TYPE,CONFIG". The name lacks its modifier. */
static struct error *name_events(const char *lines, struct perf_attrs *attrs,
				 struct catalog *catalog)
{
	CLEANUP(buffer_deinit) struct buffer name = { 0 };

	vector_for_each(each, &attrs->list) {
		const struct perf_event_attr *attr = &each->attr;

		if (!*lines)
			break;
		name.size = 0;
		buffer_add(&name, lines, strcspn(lines, ",\n"));
		if (attr->exclude_kernel != attr->exclude_user)
			buffer_text(&name, attr->exclude_kernel ? ":u" : ":k");
		each->name = catalog_string(catalog, buffer_string(&name));
		TRY_ALLOC(each->name && !name.failed);
		lines += strcspn(lines, "\n");
		lines += !!*lines;
	}
	return NULL;
}

/* @counts is "KEY=NUMBER,KEY=NUMBER". */
static uint64_t count_of(const char *counts, const char *key)
{
	const char *found = strstr(counts, key);

	return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

static void take_losses(struct simpleperf_info *info, const char *counts)
{
	info->lost_in_kernel = count_of(counts, "kernelspace_lost_records=");
	info->losses[LOSS_SAMPLES] = count_of(counts, "userspace_lost_samples=");
	info->losses[LOSS_RECORDS] = count_of(counts, "userspace_lost_non_samples=");
	info->losses[LOSS_STACK_BYTES] = count_of(counts, "userspace_truncated_stack_samples=");
}

/* --trace-offcpu adds sched:sched_switch as the last event. It becomes dwprof's event of waits. */
static struct error *mark_waits(struct perf_attrs *attrs, struct catalog *catalog)
{
	struct perf_attr *last =
		attrs->list.count ? &attrs->list.items[attrs->list.count - 1] : NULL;

	if (!last || last->attr.type != PERF_TYPE_TRACEPOINT)
		return NULL;
	last->begins_waits = true;
	last->attr.type = PERF_TYPE_SOFTWARE;
	last->attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	last->name = catalog_string(catalog, TRIGGER_NAME_WAITS);
	TRY_ALLOC(last->name);
	return NULL;
}

struct error *simpleperf_info_parse(struct simpleperf_info *info, struct cursor feature,
				    struct perf_attrs *attrs, struct catalog *catalog)
{
	bool has_waits = false;

	while (cursor_left(&feature)) {
		const char *key = cursor_string(&feature), *value = cursor_string(&feature);

		if (strcmp(key, "simpleperf_version") == 0)
			TRY_ALLOC(info->version = catalog_string(catalog, value));
		else if (strcmp(key, "event_type_info") == 0)
			TRY(name_events(value, attrs, catalog));
		else if (strcmp(key, "trace_offcpu") == 0)
			has_waits = strcmp(value, "true") == 0;
		else if (strcmp(key, "record_stat") == 0)
			take_losses(info, value);
		else if (strcmp(key, "arm64_pac_mask") == 0)
			info->pointer_auth_mask = strtoull(value, NULL, 16);
	}
	return has_waits ? mark_waits(attrs, catalog) : NULL;
}

void simpleperf_info_take_failure(struct simpleperf_info *info, struct cursor body)
{
	struct {
		uint64_t time_ns, spent_ns, error, address, copy_start, copy_end;
	} result;

	cursor_copy(&body, &result, sizeof(result));
	if (body.failed)
		return;
	info->failure_ns = result.time_ns;
	/* It can read only the copy, so an address anywhere else comes of a wrong rule. */
	if (result.error == UNWINDING_MEMORY_INVALID &&
	    result.address - result.copy_end < SNAPSHOT_MAX_BYTES)
		info->failure = STACK_TRUNCATED;
	else if (result.error == UNWINDING_INVALID_MAP || result.error == UNWINDING_INVALID_ELF)
		info->failure = STACK_NO_MODULE;
	else if (result.error == UNWINDING_TOO_MANY_FRAMES)
		info->failure = STACK_DEPTH_LIMIT;
	else
		info->failure = STACK_NO_RULE;
}

enum stack_end simpleperf_info_chain_end(const struct simpleperf_info *info,
					 const struct event *event)
{
	const struct sample *sample = &event->sample;

	if (sample->user_chain_end != STACK_NO_RULE)
		return sample->user_chain_end;
	if (info->failure_ns && info->failure_ns == event->time_ns)
		return info->failure;
	return sample->user_depth == MAX_UNWOUND_DEPTH ? STACK_DEPTH_LIMIT : STACK_NO_RULE;
}
