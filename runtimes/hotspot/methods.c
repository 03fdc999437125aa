#include "runtimes/hotspot/methods.h"

#include "runtimes/art/method.h"

#define MAX_TEXT_SIZE 1024

#define HAS_LINE_TABLE 1 /* among a ConstMethod's flags */

/* A byte of a line table has the steps of the bci and of the line, or is one of the first two. */
#define LINES_END 0
#define LINES_LONG_STEPS 0xff
#define LINE_STEP_BITS 3

/* The methods of a class that an agent has redefined are freed without being counted. */
#define LIFETIME_NS NS_PER_S

/* A replacement is a sign of more to come, if the method was in use so recently. */
#define RECENT_NS NS_PER_S

typedef VECTOR(struct hotspot_line) line_list;

static bool add_symbol_text(struct hotspot_vm *vm, uint64_t symbol, struct buffer *to)
{
	uint64_t length = symbol ? hotspot_vm_read_field(vm, symbol, FIELD_SYMBOL_LENGTH) : 0;
	char text[MAX_TEXT_SIZE];

	length = MIN(length, sizeof(text));
	if (!length ||
	    !hotspot_vm_read(vm, symbol + vm->layout.members[FIELD_SYMBOL_BODY].offset, text,
			     length) ||
	    memchr(text, '\0', length))
		return false;
	method_add_text(to, text, length);
	return true;
}

/* The entries of a constant pool follow its header. */
static bool add_pool_text(struct hotspot_vm *vm, const struct hotspot_object *pool, int64_t index,
			  struct buffer *to)
{
	uint64_t symbol;

	return index > 0 && index < hotspot_field(pool, FIELD_POOL_LENGTH) &&
	       hotspot_vm_read(vm, pool->address + pool->size + index * HOTSPOT_WORD, &symbol,
			       sizeof(symbol)) &&
	       add_symbol_text(vm, symbol, to);
}

/* As Class.getName() has it: a/B becomes a.B, and a hidden class a/B+0x12 becomes a.B/0x12. */
static void make_class_name_external(struct buffer *name)
{
	struct cursor rest = cursor_over(name->bytes, name->size);

	for (; cursor_left(&rest); cursor_skip(&rest, 1)) {
		struct cursor ahead = rest;

		if (cursor_accept_text(&ahead, "/"))
			name->bytes[rest.position] = '.';
		else if (cursor_accept_text(&ahead, "+0x"))
			name->bytes[rest.position] = '/';
	}
}

static bool read_names(struct hotspot_vm *vm, const struct hotspot_object *constant,
		       struct hotspot_method *method)
{
	struct catalog *catalog = vm->sample.catalog;
	const struct module *module = catalog_module(catalog, METHOD_MODULE, NULL);
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	struct hotspot_object pool;
	uint64_t class, file;

	if (!hotspot_vm_read_object(vm, hotspot_field(constant, FIELD_CONST_METHOD_POOL), TYPE_POOL,
				    &pool))
		return false;
	class = hotspot_field(&pool, FIELD_POOL_CLASS);
	if (!add_symbol_text(vm, hotspot_vm_read_field(vm, class, FIELD_CLASS_NAME), &text))
		return false;
	make_class_name_external(&text);
	buffer_u8(&text, '.');
	if (!add_pool_text(vm, &pool, hotspot_field(constant, FIELD_CONST_METHOD_NAME), &text))
		return false;
	if (module)
		method->symbol =
			catalog_symbol(catalog, module, buffer_string(&text), SYMBOL_NO_START);
	text.size = 0;
	file = (uint64_t)hotspot_field(&pool, FIELD_POOL_FILE)
		       ?: hotspot_vm_read_field(vm, class, FIELD_CLASS_FILE);
	if (add_pool_text(vm, &pool, file, &text))
		method->file = catalog_weak_string(catalog, buffer_string(&text));
	vm->lacks_memory |= text.failed || !method->symbol || (text.size && !method->file);
	return !vm->lacks_memory;
}

static uint32_t read_signed(const struct hotspot_layout *layout, struct cursor *from)
{
	uint32_t zigzag = hotspot_unsigned5(layout, from);

	return (zigzag >> 1) ^ -(zigzag & 1);
}

static int compare_lines(const void *left, const void *right)
{
	const struct hotspot_line *a = left, *b = right;

	return COMPARE(a->bci, b->bci) ?: COMPARE(a->number, b->number);
}

/* The table follows the bytecode. */
static bool read_lines(struct hotspot_vm *vm, const struct hotspot_object *constant,
		       const struct hotspot_method *method, line_list *lines)
{
	uint64_t start = method->bytecode + method->bytecode_size;
	uint64_t end =
		constant->address + hotspot_field(constant, FIELD_CONST_METHOD_SIZE) * HOTSPOT_WORD;
	CLEANUP(buffer_deinit) struct buffer copy = { 0 };
	struct hotspot_line line = { 0 };
	struct cursor table = cursor_over(NULL, 0);
	uint8_t steps;

	if (hotspot_field(constant, FIELD_CONST_METHOD_FLAGS) & HAS_LINE_TABLE)
		table = hotspot_vm_copy(vm, start, end - start, &copy);
	vm->lacks_memory |= !vector_push(lines, line);
	while (lines->count <= UINT16_MAX && (steps = cursor_u8(&table)) != LINES_END) {
		if (steps == LINES_LONG_STEPS) {
			line.bci += read_signed(&vm->layout, &table);
			line.number += read_signed(&vm->layout, &table);
		} else {
			line.bci += steps >> LINE_STEP_BITS;
			line.number += steps % BIT(LINE_STEP_BITS);
		}
		if (!vector_push(lines, line)) {
			vm->lacks_memory = true;
			break;
		}
	}
	vector_sort(lines, compare_lines);
	return !vm->lacks_memory;
}

static bool is_same(const struct hotspot_method *old, const struct hotspot_method *new)
{
	return old->symbol == new->symbol && old->file == new->file &&
	       old->bytecode == new->bytecode && old->bytecode_size == new->bytecode_size;
}

static bool has_lines(const struct hotspot_method *method, const line_list *lines)
{
	for (size_t i = 0; i < MIN(method->line_count, lines->count); i++) {
		if (compare_lines(&method->lines[i], &lines->items[i]))
			return false;
	}
	return method->line_count == lines->count;
}

/* Gives @old if that is still there, and NULL if no method can be read. */
static struct hotspot_method *read_method(struct hotspot_vm *vm, uint64_t address,
					  struct hotspot_method *old)
{
	CLEANUP(vector_deinit) line_list lines = { 0 };
	struct hotspot_method found = { 0 }, *kept;
	struct hotspot_object constant;

	if (!hotspot_vm_read_object(vm, hotspot_vm_read_field(vm, address, FIELD_METHOD_CONST),
				    TYPE_CONST_METHOD, &constant))
		return NULL;
	found.bytecode = constant.address + constant.size;
	found.bytecode_size = (uint16_t)hotspot_field(&constant, FIELD_CONST_METHOD_CODE_SIZE);
	if (!read_names(vm, &constant, &found) || !read_lines(vm, &constant, &found, &lines))
		return NULL;
	if (old && is_same(old, &found) && has_lines(old, &lines))
		return old;
	kept = hotspot_vm_allocate(vm, sizeof(*kept) + lines.count * sizeof(*lines.items));
	if (!kept)
		return NULL;
	*kept = found;
	kept->line_count = lines.count;
	memcpy(kept->lines, lines.items, lines.count * sizeof(*lines.items));
	return kept;
}

/* What was read may have been the remains of an unloaded method, unless none went since it ran. */
static bool is_current(const struct hotspot_vm *vm, const struct hotspot_method *method)
{
	if (vm->sample.time_ns <= method->period.read_ns)
		return true;
	return vm->unloaded_address && vm->unloaded_ns <= method->sampled_ns &&
	       vm->sample.time_ns < method->period.read_ns + LIFETIME_NS;
}

/* A process that has ended can be read no more, and its last samples rest on what is known. */
static struct hotspot_method *refresh(struct hotspot_methods *methods, uint64_t address,
				      struct hotspot_method *old)
{
	struct hotspot_vm *vm = methods->vm;
	uint64_t now_ns = hotspot_vm_now(vm);
	struct hotspot_method *method = read_method(vm, address, old);

	if (!method)
		return old && vm->unloaded_ns <= old->sampled_ns && !hotspot_vm_is_readable(vm)
			       ? old
			       : NULL;
	if (method != old) {
		hotspot_vm_read_counter(vm);
		if (old && !vm->unloaded_address && now_ns < old->period.read_ns + RECENT_NS)
			vm->unloaded_ns = now_ns;
		method->period.start_ns = vm->unloaded_ns;
		vm->lacks_memory |= !map_set(&methods->by_address, address, method);
	}
	method->period.read_ns = now_ns;
	method->sampled_ns = vm->sample.time_ns;
	return method;
}

struct hotspot_method *hotspot_methods_find(struct hotspot_methods *methods, uint64_t address)
{
	struct hotspot_method *method = map_get(&methods->by_address, address);

	if (!address || address % HOTSPOT_WORD)
		return NULL;
	if (!method || !is_current(methods->vm, method))
		method = refresh(methods, address, method);
	return method && method->period.start_ns <= methods->vm->sample.time_ns ? method : NULL;
}

static bool has_place(const struct frame *frame, const struct source_line *place)
{
	return place->file ? frame->line_count && frame->lines->file == place->file
			   : !frame->line_count;
}

/* There is one frame for each line, whichever tier or process runs it. */
static struct frame *make_frame(struct catalog *catalog, struct symbol *symbol,
				const struct source_line *place)
{
	struct frame *frame, key = { .module = symbol->module,
				     .offset = place->start_line << 16 | place->line,
				     .kind = FRAME_INTERPRETED,
				     .language = LANGUAGE_JAVA,
				     .variant = hash_bytes(symbol->name, strlen(symbol->name)) };

	while ((frame = catalog_frame(catalog, &key)) && frame->symbol &&
	       (frame->symbol != symbol || !has_place(frame, place)))
		key.variant++;
	if (!frame ||
	    (!frame->symbol && place->file && !catalog_set_lines(catalog, frame, place, 1)))
		return NULL;
	frame->symbol = symbol;
	return frame;
}

static struct hotspot_line *find_line(struct hotspot_method *method, int32_t bci)
{
	uint32_t low = 0, high = method->line_count;

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		if (method->lines[middle].bci <= bci)
			low = middle;
		else
			high = middle;
	}
	return &method->lines[low];
}

struct frame *hotspot_method_frame(struct catalog *catalog, struct hotspot_method *method,
				   int32_t bci)
{
	struct hotspot_line *line = find_line(method, bci);

	if (!line->frame) {
		const struct source_line place = { .file = method->file,
						   .line = line->number,
						   .start_line = find_line(method, 0)->number };

		line->frame = make_frame(catalog, method->symbol, &place);
	}
	return line->frame;
}

struct frame *hotspot_placeholder_frame(struct catalog *catalog, const char *name)
{
	struct symbol *symbol = method_symbol(catalog, name);

	return symbol ? make_frame(catalog, symbol, &(struct source_line){ 0 }) : NULL;
}
