#include "modules/jit/jitdump.h"

#include <ctype.h>

#include "core/text.h"
#include "modules/jit/jitdump_lines.h"

#define MAGIC 0x4a695444
#define HEADER_SIZE 40
#define FLAG_ARCH_TIMESTAMP 1
#define RECORD_PREFIX_SIZE 16

/* V8 fills the header's padding with this. */
#define V8_PADDING 0xdeadbeef

enum record_type {
	CODE_LOAD = 0,
	CODE_MOVE = 1,
	CODE_DEBUG_INFO = 2,
	CODE_UNWINDING_INFO = 4,
};

bool jitdump_is_marker(const char *path)
{
	const char *name = text_basename(path);

	return text_starts_with(name, "jit-") && isdigit((unsigned char)name[strlen("jit-")]) &&
	       (text_ends_with(name, ".dump") || text_ends_with(name, ".dump (deleted)"));
}

static void read_header(struct jitdump *dump, struct cursor *header)
{
	cursor_skip(header, 4 * sizeof(uint32_t)); /* magic, version, size, machine */
	dump->is_from_v8 = cursor_u32(header) == V8_PADDING;
	cursor_skip(header, sizeof(uint32_t) + sizeof(uint64_t)); /* pid, time */
	dump->lacks_times = cursor_u64(header) & FLAG_ARCH_TIMESTAMP;
	dump->has_header = true;
}

static struct error *add(struct jitdump *dump, const struct jit_code *code, uint64_t index)
{
	const struct jit_code *added = code_list_add(&dump->list, code);

	TRY_ALLOC(added && map_set(&dump->by_index, index, added) &&
		  vector_push(&dump->times_ns, code->time_ns));
	return NULL;
}

static struct error *read_load(struct jitdump *dump, struct cursor *record, uint64_t time_ns)
{
	struct jit_code code = { .time_ns = time_ns };
	struct cursor lines = cursor_over(dump->next_lines.bytes, dump->next_lines.size);
	struct jit_details details = dump->next;
	uint64_t index;

	dump->next = (struct jit_details){ 0 };
	dump->next_lines.size = 0;
	cursor_skip(record, 2 * sizeof(uint32_t) + sizeof(uint64_t)); /* pid, tid, vma */
	code.start = cursor_u64(record);
	code.size = cursor_u64(record);
	index = cursor_u64(record);
	code.name = cursor_string(record);
	if (record->failed || code.size > UINT64_MAX - code.start)
		return NULL;
	TRY(jitdump_lines_read(lines, &code, dump->is_from_v8, &dump->list.arena, &details));
	if (cursor_left(record) >= code.size)
		details.code_file_offset = dump->offset + record->position;
	code.name = arena_string(&dump->list.arena, code.name, strlen(code.name));
	code.details = arena_copy(&dump->list.arena, &details, sizeof(details));
	TRY_ALLOC(code.name && code.details);
	return add(dump, &code, index);
}

static struct error *read_move(struct jitdump *dump, struct cursor *record, uint64_t time_ns)
{
	const struct jit_code *old;
	struct jit_code code;
	uint64_t from, to, size, index;

	cursor_skip(record, 2 * sizeof(uint32_t) + sizeof(uint64_t)); /* pid, tid, vma */
	from = cursor_u64(record);
	to = cursor_u64(record);
	size = cursor_u64(record);
	index = cursor_u64(record);
	old = map_get(&dump->by_index, index);
	if (!old || old->start != from)
		old = code_list_find(&dump->list, from, UINT64_MAX) ?: old;
	if (record->failed || !old || MAX(size, old->size) > UINT64_MAX - to)
		return NULL;
	code = *old;
	code.start = to;
	code.time_ns = time_ns;
	return add(dump, &code, index);
}

/* Its names can be mended only with that of its code, which follows. */
static struct error *keep_lines(struct jitdump *dump, struct cursor *record)
{
	size_t size = cursor_left(record);

	dump->next_lines.size = 0;
	buffer_add(&dump->next_lines, cursor_bytes(record, size), size);
	TRY_ALLOC(!dump->next_lines.failed);
	return NULL;
}

/* The specification has the table's header first, but perf and the compilers have it last. */
static struct error *read_unwinding(struct jitdump *dump, struct cursor *record)
{
	uint64_t size = cursor_u64(record), header_size = cursor_u64(record);
	const void *bytes;

	cursor_skip(record, sizeof(uint64_t)); /* how much of it is in memory */
	bytes = cursor_bytes(record, size);
	dump->next.eh_frame_size = bytes && header_size < size ? size - header_size : 0;
	if (!dump->next.eh_frame_size)
		return NULL;
	dump->next.eh_frame = arena_copy(&dump->list.arena, bytes, dump->next.eh_frame_size);
	TRY_ALLOC(dump->next.eh_frame);
	return NULL;
}

static struct error *read_record(struct jitdump *dump, struct cursor *record)
{
	uint32_t type = cursor_u32(record);
	uint64_t time_ns;

	cursor_skip(record, sizeof(uint32_t));
	time_ns = cursor_u64(record);
	if (dump->lacks_times)
		time_ns = 0;
	switch (type) {
	case CODE_LOAD:
		return read_load(dump, record, time_ns);
	case CODE_MOVE:
		return read_move(dump, record, time_ns);
	case CODE_DEBUG_INFO:
		return keep_lines(dump, record);
	case CODE_UNWINDING_INFO:
		return read_unwinding(dump, record);
	default:
		return NULL;
	}
}

/* The size of the header or record at the start of @bytes; 0 if it is not whole, or is damaged. */
static uint32_t next_size(struct jitdump *dump, struct cursor bytes)
{
	size_t available = cursor_left(&bytes);
	uint32_t first = cursor_u32(&bytes), size;

	if (!dump->has_header)
		cursor_skip(&bytes, sizeof(uint32_t));
	size = cursor_u32(&bytes);
	if (bytes.failed)
		return 0;
	if (!dump->has_header && first != MAGIC)
		dump->damage = "it is not a little-endian jitdump file";
	else if (size < (dump->has_header ? RECORD_PREFIX_SIZE : HEADER_SIZE))
		dump->damage = "a record is too short";
	else if (size > JITDUMP_MAX_RECORD)
		dump->damage = "a record is over 64 MiB";
	return dump->damage || size > available ? 0 : size;
}

struct error *jitdump_parse(struct jitdump *dump, struct cursor bytes)
{
	size_t added = cursor_left(&bytes);
	struct cursor rest;

	if (dump->damage || !added)
		return NULL;
	buffer_add(&dump->rest, cursor_bytes(&bytes, added), added);
	TRY_ALLOC(!dump->rest.failed);
	rest = cursor_over(dump->rest.bytes, dump->rest.size);
	for (uint32_t size; (size = next_size(dump, rest)); dump->offset += size) {
		struct cursor record = cursor_slice(&rest, size);

		if (dump->has_header)
			TRY(read_record(dump, &record));
		else
			read_header(dump, &record);
	}
	dump->rest.size = cursor_left(&rest);
	if (rest.position)
		memmove(dump->rest.bytes, cursor_bytes(&rest, dump->rest.size), dump->rest.size);
	return NULL;
}

void jitdump_deinit(struct jitdump *dump)
{
	code_list_deinit(&dump->list);
	vector_deinit(&dump->times_ns);
	buffer_deinit(&dump->rest);
	buffer_deinit(&dump->next_lines);
	map_deinit(&dump->by_index);
	*dump = (struct jitdump){ 0 };
}
