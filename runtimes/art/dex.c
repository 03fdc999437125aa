#include "runtimes/art/dex.h"

#include "modules/file.h"

#define MIN_WINDOW_SIZE (4 * KIB)
#define MAX_LEB_SIZE 5
#define MAX_DEBUG_INFO_SIZE (128 * KIB)
#define NO_INDEX UINT32_MAX

#define CLASS_SIZE 32
#define METHOD_ID_SIZE 8
#define CODE_HEADER_SIZE 16

#define COMPACT_CODE_HEADER_SIZE 4
#define COMPACT_HAS_LONG_SIZE BIT(4)
#define COMPACT_SIZE_SHIFT 5
#define COMPACT_METHODS_PER_BLOCK 16

/* Up to @size bytes of the extent. They are valid until the next call. */
static struct cursor view(struct dex *dex, uint64_t offset, size_t size)
{
	struct buffer *window = &dex->window;
	uint64_t left = excess(dex->header.extent_size, offset);

	size = MIN(size, left);
	if (!size || dex->memory)
		return cursor_over(size ? dex->memory + offset : NULL, size);
	if (offset < dex->window_offset || offset + size > dex->window_offset + window->size) {
		size_t wanted = MAX(size, MIN_WINDOW_SIZE);

		window->size = 0;
		dex->window_offset = offset;
		if (!buffer_room(window, wanted))
			return cursor_over(NULL, 0);
		window->size =
			file_read_at(dex->fd, dex->file_offset + offset, window->bytes, wanted);
	}
	offset -= dex->window_offset;
	return cursor_over(window->bytes + offset, MIN(size, window->size - offset));
}

static struct cursor view_data(struct dex *dex, uint64_t offset, size_t size)
{
	return view(dex, dex->header.data_base + offset, size);
}

static struct cursor view_item(struct dex *dex, struct dex_table table, uint32_t index, size_t size)
{
	return view(dex, table.offset + (uint64_t)index * size, index < table.count ? size : 0);
}

static void skip_numbers(struct cursor *from, uint64_t count)
{
	for (; count && !from->failed; count--)
		cursor_varint(from);
}

/* Each index is a distance from the one before. */
static struct error *list_methods(struct dex *dex, struct cursor *from, uint32_t count)
{
	for (uint32_t index = 0; count && !from->failed; count--) {
		uint32_t code;

		index += cursor_varint(from);
		cursor_varint(from); /* access */
		code = cursor_varint(from);
		if (code && !from->failed)
			TRY_ALLOC(vector_push(&dex->methods, map_key(code, index)));
	}
	return NULL;
}

/* Only one class defines each member, so @members_left bounds the work for the whole file. */
static struct error *list_class(struct dex *dex, uint32_t offset, uint64_t *members_left)
{
	struct cursor from = view_data(dex, offset, 4 * (size_t)MAX_LEB_SIZE);
	uint32_t statics = cursor_varint(&from), instances = cursor_varint(&from);
	uint32_t directs = cursor_varint(&from), virtuals = cursor_varint(&from);
	uint64_t fields = (uint64_t)statics + instances, methods = (uint64_t)directs + virtuals;

	if (from.failed || fields + methods > *members_left)
		return NULL;
	*members_left -= fields + methods;
	from = view_data(dex, offset + from.position, (2 * fields + 3 * methods) * MAX_LEB_SIZE);
	skip_numbers(&from, 2 * fields);
	TRY(list_methods(dex, &from, directs));
	return list_methods(dex, &from, virtuals);
}

struct error *dex_index(struct dex *dex)
{
	const struct dex_header *header = &dex->header;
	uint64_t members_left =
		MIN((uint64_t)header->fields.count + header->methods.count, DEX_MAX_COUNT);
	CLEANUP(vector_deinit) VECTOR(uint64_t) class_data = { 0 };

	for (uint32_t i = 0; i < MIN(header->classes.count, DEX_MAX_COUNT); i++) {
		struct cursor from = view_item(dex, header->classes, i, CLASS_SIZE);
		uint32_t type = cursor_u32(&from), source_file, data;

		cursor_skip(&from, 3 * sizeof(uint32_t)); /* access, superclass and interfaces */
		source_file = cursor_u32(&from);
		cursor_skip(&from, sizeof(uint32_t)); /* annotations */
		data = cursor_u32(&from);
		if (from.failed)
			break;
		TRY_ALLOC(map_set_number(&dex->source_files, type, source_file + UINT64_C(1)) &&
			  (!data || vector_push(&class_data, data)));
	}
	/* In the file's order, one read serves many classes. */
	vector_sort(&class_data, vector_compare_keys);
	vector_for_each(offset, &class_data)
		TRY(list_class(dex, *offset, &members_left));
	vector_sort(&dex->methods, vector_compare_keys);
	TRY_ALLOC(!dex->window.failed);
	return NULL;
}

void dex_deinit(struct dex *dex)
{
	close_cleanup(&dex->fd);
	free(TAKE(dex->memory));
	vector_deinit(&dex->methods);
	map_deinit(&dex->source_files);
	buffer_deinit(&dex->window);
}

/* The number of units in a compact method. What does not fit its header comes just before that. */
static uint64_t read_compact_size(struct dex *dex, uint32_t item)
{
	struct cursor from = view_data(dex, item + sizeof(uint16_t), sizeof(uint16_t));
	uint16_t packed = cursor_u16(&from);
	uint64_t size = packed >> COMPACT_SIZE_SHIFT;

	if (!(packed & COMPACT_HAS_LONG_SIZE) || item < sizeof(uint32_t))
		return size;
	from = view_data(dex, item - sizeof(uint32_t), sizeof(uint32_t));
	size += (uint64_t)cursor_u16(&from) << 16;
	return size + cursor_u16(&from);
}

/* A block has a big-endian mask of the methods that have an offset, and then their distances. */
static uint32_t find_compact_debug_info(struct dex *dex, uint32_t method)
{
	const struct dex_header *header = &dex->header;
	const uint64_t blocks = header->debug_blocks;
	struct cursor from =
		view_data(dex,
			  blocks + header->debug_block_table +
				  method / COMPACT_METHODS_PER_BLOCK * sizeof(uint32_t),
			  sizeof(uint32_t));
	uint32_t block = cursor_u32(&from), offset = header->debug_base;
	unsigned bit = method % COMPACT_METHODS_PER_BLOCK, mask;

	if (from.failed)
		return 0;
	from = view_data(dex, blocks + block,
			 sizeof(uint16_t) + COMPACT_METHODS_PER_BLOCK * (size_t)MAX_LEB_SIZE);
	mask = __builtin_bswap16(cursor_u16(&from));
	for (unsigned i = 0; i <= bit; i++)
		offset += mask & BIT(i) ? cursor_varint(&from) : 0;
	return mask & BIT(bit) && !from.failed ? offset : 0;
}

bool dex_find_code(struct dex *dex, uint64_t offset, struct dex_code *code)
{
	uint64_t in_data = offset - dex->header.data_base, start, size;
	size_t end = in_data <= UINT32_MAX
			     ? vector_rank(&dex->methods, map_key(in_data, UINT32_MAX))
			     : 0;
	size_t first;
	uint32_t item;

	if (!end)
		return false;
	item = dex->methods.items[end - 1] >> 32;
	first = vector_rank(&dex->methods, map_key(item - 1, UINT32_MAX));
	*code = (struct dex_code){ &dex->methods.items[first], end - first };
	if (dex->header.is_compact) {
		start = (uint64_t)item + COMPACT_CODE_HEADER_SIZE;
		size = read_compact_size(dex, item);
		code->debug_info = find_compact_debug_info(dex, (uint32_t)code->methods[0]);
	} else {
		struct cursor from = view_data(dex, item, CODE_HEADER_SIZE);

		cursor_skip(&from, 4 * sizeof(uint16_t)); /* counts of registers and of handlers */
		code->debug_info = cursor_u32(&from);
		start = (uint64_t)item + CODE_HEADER_SIZE;
		size = cursor_u32(&from);
	}
	code->pc = (in_data - start) / sizeof(uint16_t);
	return in_data - start < size * sizeof(uint16_t);
}

/* Empty if it is damaged or too long. It is valid until the next read. */
static const char *find_string(struct dex *dex, uint32_t index)
{
	struct cursor from = view_item(dex, dex->header.strings, index, sizeof(uint32_t));
	uint32_t offset = cursor_u32(&from);

	if (from.failed)
		return "";
	from = view_data(dex, offset, DEX_MAX_STRING_SIZE);
	cursor_varint(&from); /* its length in UTF-16 */
	return cursor_string(&from);
}

/* A class's descriptor is like "Ljava/lang/String;". */
static bool add_class_name(struct dex *dex, uint32_t type, struct buffer *to)
{
	struct cursor from = view_item(dex, dex->header.types, type, sizeof(uint32_t));
	uint32_t string = cursor_u32(&from);
	const char *descriptor = from.failed ? "" : find_string(dex, string);
	size_t length = strlen(descriptor);

	if (descriptor[0] != 'L' || descriptor[length - 1] != ';')
		return false;
	for (size_t i = 1; i < length - 1; i++)
		buffer_u8(to, descriptor[i] == '/' ? '.' : descriptor[i]);
	return true;
}

static bool read_method_id(struct dex *dex, uint32_t method, uint32_t *type, uint32_t *name)
{
	struct cursor from = view_item(dex, dex->header.methods, method, METHOD_ID_SIZE);

	*type = cursor_u16(&from);
	cursor_skip(&from, sizeof(uint16_t)); /* prototype */
	*name = cursor_u32(&from);
	return !from.failed;
}

bool dex_add_method_name(struct dex *dex, const struct dex_code *code, size_t number,
			 struct buffer *to)
{
	uint32_t type, string;
	const char *name;

	if (!read_method_id(dex, (uint32_t)code->methods[number], &type, &string) ||
	    !add_class_name(dex, type, to))
		return false;
	name = find_string(dex, string);
	buffer_printf(to, ".%s", name);
	return *name;
}

enum debug_opcode {
	DEBUG_END_SEQUENCE,
	DEBUG_ADVANCE_PC,
	DEBUG_ADVANCE_LINE,
	DEBUG_START_LOCAL,
	DEBUG_START_LOCAL_EXTENDED,
	DEBUG_END_LOCAL,
	DEBUG_RESTART_LOCAL,
	DEBUG_SET_PROLOGUE_END,
	DEBUG_SET_EPILOGUE_BEGIN,
	DEBUG_SET_FILE,
	DEBUG_FIRST_SPECIAL,
};

#define DEBUG_LINE_BASE (-4)
#define DEBUG_LINE_RANGE 15

struct position {
	uint64_t pc;
	uint32_t line;
	uint32_t file;
};

/* Runs a method's debug information up to its next position. Returns false if there is none. */
static bool next_position(struct cursor *from, struct position *position)
{
	static const uint8_t operand_counts[DEBUG_FIRST_SPECIAL] = {
		[DEBUG_START_LOCAL] = 3,
		[DEBUG_START_LOCAL_EXTENDED] = 4,
		[DEBUG_END_LOCAL] = 1,
		[DEBUG_RESTART_LOCAL] = 1,
	};
	uint8_t opcode;

	while ((opcode = cursor_u8(from)) < DEBUG_FIRST_SPECIAL) {
		if (opcode == DEBUG_END_SEQUENCE)
			return false;
		if (opcode == DEBUG_ADVANCE_PC)
			position->pc += (uint32_t)cursor_varint(from);
		else if (opcode == DEBUG_ADVANCE_LINE)
			position->line += (uint32_t)cursor_sleb(from);
		else if (opcode == DEBUG_SET_FILE)
			position->file = cursor_varint(from) - 1;
		else
			skip_numbers(from, operand_counts[opcode]);
	}
	opcode -= DEBUG_FIRST_SPECIAL;
	position->pc += opcode / DEBUG_LINE_RANGE;
	position->line += DEBUG_LINE_BASE + opcode % DEBUG_LINE_RANGE;
	return true;
}

struct dex_lines dex_find_lines(struct dex *dex, const struct dex_code *code, struct buffer *file)
{
	struct position position = { .file = NO_INDEX }, current;
	struct dex_lines lines = { 0 };
	struct cursor from;
	uint32_t type, name;

	if (read_method_id(dex, (uint32_t)code->methods[0], &type, &name))
		position.file = map_get_number(&dex->source_files, type) - 1;
	current = position;
	from = view_data(dex, code->debug_info, code->debug_info ? MAX_DEBUG_INFO_SIZE : 0);
	position.line = cursor_varint(&from);
	skip_numbers(&from, cursor_varint(&from)); /* the parameters' names */
	while (next_position(&from, &position)) {
		lines.first = lines.first ?: position.line;
		if (position.pc > code->pc)
			break;
		current = position;
	}
	lines.current = from.failed ? 0 : current.line;
	buffer_text(file, find_string(dex, current.file));
	return lines;
}
