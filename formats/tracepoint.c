#include "formats/tracepoint.h"

#include <errno.h>

#ifdef WITHOUT_TRACEEVENT

struct error *tracepoint_new(const char *format, struct kernel_names *names,
			     struct tracepoint **tracepoint)
{
	return error_left_out("libtraceevent");
}

void tracepoint_free(struct tracepoint *tracepoint)
{
}

struct error *tracepoint_print(struct tracepoint *tracepoint, struct buffer *to,
			       const uint8_t *payload, size_t size)
{
	return NULL;
}

#else

#include "core/text.h"
#include "formats/tracepoint_guard.h"

/*
 * The library trusts a payload. A field of variable length has a 16-bit offset and a 16-bit size,
 * so it cannot point past a copy with this much room, of which the rest is zeros.
 */
#define COPY_SIZE (5 * TRACEPOINT_MAX_PAYLOAD_SIZE)

struct tracepoint {
	struct tep_handle *parser;
	struct tep_event *event;
	struct trace_seq text;
	uint8_t *copy;
};

static char *resolve_function(void *context, unsigned long long *address, char **module)
{
	struct kernel_names *names = context;
	uint64_t start = *address;
	const char *name = names->find(names, &start);

	*address = start;
	*module = NULL;
	return (char *)name;
}

/* Writes out the kernel's macro __print_dynamic_array, which libtraceevent 1.7 does not know. */
static const char *expand_arrays(const char *format, struct buffer *to)
{
	static const char macro[] = "__print_dynamic_array(";

	for (const char *call; (call = strstr(format, macro));) {
		const char *field = call + strlen(macro);
		int length = (int)strcspn(field, ",)");
		const char *size = field + length + (field[length] == ',');

		buffer_add(to, format, call - format);
		buffer_printf(to,
			      "__print_array(__get_dynamic_array(%.*s), "
			      "__get_dynamic_array_len(%.*s) / %.*s",
			      length, field, length, field, (int)strcspn(size, ")"), size);
		format = field + length;
	}
	buffer_text(to, format);
	return buffer_string(to);
}

struct error *tracepoint_new(const char *format, struct kernel_names *names,
			     struct tracepoint **tracepoint)
{
	OWNED(tracepoint_free) struct tracepoint *made = calloc(1, sizeof(*made));
	CLEANUP(buffer_deinit) struct buffer expanded = { 0 };

	TRY_ALLOC(made);
	trace_seq_init(&made->text);
	made->parser = tep_alloc();
	made->copy = calloc(1, COPY_SIZE);
	TRY_ALLOC(made->parser && made->copy && made->text.buffer);
	TRY_ALLOC(!names || tep_set_function_resolver(made->parser, resolve_function, names) == 0);
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(made->parser, sizeof(uint64_t));
	tep_set_flag(made->parser, TEP_NSEC_OUTPUT);
	TRY(tracepoint_guard_parse(made->parser, expand_arrays(format, &expanded), &made->event));
	if (!made->event)
		return error_new(EINVAL, "its format cannot be parsed");
	*tracepoint = TAKE(made);
	return NULL;
}

void tracepoint_free(struct tracepoint *tracepoint)
{
	if (!tracepoint)
		return;
	trace_seq_destroy(&tracepoint->text);
	tep_free(tracepoint->parser);
	free(tracepoint->copy);
	free(tracepoint);
}

struct error *tracepoint_print(struct tracepoint *tracepoint, struct buffer *to,
			       const uint8_t *payload, size_t size)
{
	struct tep_record record = { .data = tracepoint->copy,
				     .size = (int)MIN(size, TRACEPOINT_MAX_PAYLOAD_SIZE) };
	struct tep_event *event = tracepoint->event;
	uint16_t type = event->id;
	int flags = event->flags;

	memcpy(tracepoint->copy, payload, record.size);
	/* The library finds the format by the first field, which a BPF program cannot read. */
	memcpy(tracepoint->copy, &type, sizeof(type));
	trace_seq_reset(&tracepoint->text);
	/* With this flag it says so, and lists the fields as they are. */
	if (!tracepoint_guard_allows(event, cursor_over(record.data, record.size)))
		event->flags |= TEP_EVENT_FL_FAILED;
	tep_print_event(tracepoint->parser, &tracepoint->text, &record, "%s", TEP_PRINT_INFO);
	event->flags = flags;
	memset(tracepoint->copy, 0, record.size);
	TRY_ALLOC(tracepoint->text.state == TRACE_SEQ__GOOD);
	trace_seq_terminate(&tracepoint->text);
	text_escape(to, tracepoint->text.buffer);
	return NULL;
}

#endif
