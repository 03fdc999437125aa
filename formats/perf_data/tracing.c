/* The layout is the start of a trace.dat of version 6, which trace-cmd.dat(5) describes. */
#include "formats/perf_data/tracing.h"

#include "core/buffer.h"
#include "formats/perf_data/layout.h"

/* A format starts with the lines "name: NAME" and "ID: NUMBER". */
static struct error *take_format(struct cursor file, const char *system, struct perf_attrs *attrs,
				 struct catalog *catalog)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	CLEANUP(buffer_deinit) struct buffer name = { 0 };
	const char *format, *id;

	buffer_add(&text, file.bytes, file.size);
	format = buffer_string(&text);
	TRY_ALLOC(!text.failed);
	id = strstr(format, "\nID: ");
	if (!id || strncmp(format, "name: ", strlen("name: ")) != 0)
		return NULL;
	buffer_printf(&name, "%s:", system);
	buffer_add(&name, format + strlen("name: "), id - format - strlen("name: "));
	vector_for_each(attr, &attrs->list) {
		if (attr->attr.type != PERF_TYPE_TRACEPOINT ||
		    attr->attr.config != strtoull(id + strlen("\nID: "), NULL, 10))
			continue;
		attr->format = catalog_string(catalog, format);
		if (!attr->name)
			attr->name = catalog_string(catalog, buffer_string(&name));
		TRY_ALLOC(attr->format && attr->name && !name.failed);
	}
	return NULL;
}

static struct error *take_system(struct cursor *data, const char *system, struct perf_attrs *attrs,
				 struct catalog *catalog)
{
	for (uint32_t count = cursor_u32(data); count && cursor_left(data); count--)
		TRY(take_format(cursor_slice(data, cursor_u64(data)), system, attrs, catalog));
	return NULL;
}

static void skip_named_file(struct cursor *data)
{
	cursor_string(data);
	cursor_skip(data, cursor_u64(data));
}

struct error *perf_tracing_parse(struct cursor data, struct perf_attrs *attrs,
				 struct catalog *catalog)
{
	if (!cursor_accept_text(&data, PERF_TRACING_MAGIC))
		return NULL;
	cursor_string(&data);	/* the version */
	cursor_skip(&data, 2);	/* the byte order, and the size of a long */
	cursor_u32(&data);	/* the size of a page */
	skip_named_file(&data); /* header_page */
	skip_named_file(&data); /* header_event */
	TRY(take_system(&data, "ftrace", attrs, catalog));
	for (uint32_t count = cursor_u32(&data); count && cursor_left(&data); count--)
		TRY(take_system(&data, cursor_string(&data), attrs, catalog));
	return NULL;
}
