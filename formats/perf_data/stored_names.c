/* The layouts are those of record_file_format.h and record_file.proto in simpleperf. */
#include "formats/perf_data/stored_names.h"

#include "core/number.h"
#include "core/text.h"

#define NO_OFFSET UINT64_MAX

enum file_type {
	FILE_KERNEL,
	FILE_KERNEL_MODULE,
	FILE_ELF,
	FILE_DEX,
	FILE_SYMBOL_MAP,
};

struct function {
	uint64_t address;
	uint64_t size;
	const char *name;
};

struct segment {
	uint64_t file_offset;
	uint64_t size;
};

struct file {
	uint32_t type;
	uint64_t code_address; /* the lowest, in the file's own layout */
	uint64_t code_offset;  /* where that is in the file; older versions do not say */
	uint64_t module_start; /* where a kernel module is in memory */
	VECTOR(struct function) functions;
	VECTOR(struct segment) segments; /* those that were mapped, if there is no @code_offset */
};

static void free_file(struct file *file)
{
	if (!file)
		return;
	vector_deinit(&file->functions);
	vector_deinit(&file->segments);
	free(file);
}

DEFINE_OWNED(struct file, free_file)

static struct file *file_at(const struct stored_names *stored, const char *path)
{
	return map_get(&stored->files, (uintptr_t)path);
}

/* Takes *@file, unless it fails. */
static struct error *keep_file(struct stored_names *stored, const char *path, struct file **file)
{
	struct file *earlier = file_at(stored, path);

	vector_sort(&(*file)->functions, vector_compare_keys);
	TRY_ALLOC(path && map_set(&stored->files, (uintptr_t)path, *file));
	free_file(earlier);
	*file = NULL;
	return NULL;
}

static struct error *add_function(struct stored_names *stored, struct file *file,
				  struct function function, size_t name_length)
{
	function.name = arena_string(&stored->names, function.name, name_length);
	TRY_ALLOC(function.name && vector_push(&file->functions, function));
	return NULL;
}

static struct error *parse_plain(struct stored_names *stored, struct cursor entry,
				 struct file *file, struct cursor *path)
{
	const char *text = cursor_string(&entry);

	*path = cursor_over(text, strlen(text));
	file->type = cursor_u32(&entry);
	file->code_address = cursor_u64(&entry);
	for (uint32_t count = cursor_u32(&entry); count && cursor_left(&entry); count--) {
		struct function function = { .address = cursor_u64(&entry) };

		function.size = cursor_u32(&entry);
		function.name = cursor_string(&entry);
		TRY(add_function(stored, file, function, strlen(function.name)));
	}
	if (cursor_left(&entry) == sizeof(uint64_t))
		file->code_offset = cursor_u64(&entry);
	return NULL;
}

/* A field of a protocol buffer, which has either a number or bytes. */
struct field {
	uint64_t tag;
	uint64_t number;
	struct cursor bytes;
};

static bool next_field(struct cursor *message, struct field *field)
{
	enum {
		VARINT,
		FIXED64,
		BYTES
	};
	uint64_t key = cursor_varint(message), wire_type = key & 7;

	*field = (struct field){ .tag = key >> 3, .bytes = cursor_over(NULL, 0) };
	if (wire_type == VARINT)
		field->number = cursor_varint(message);
	else if (wire_type == BYTES)
		field->bytes = cursor_slice(message, cursor_varint(message));
	else
		cursor_skip(message, wire_type == FIXED64 ? sizeof(uint64_t) : sizeof(uint32_t));
	return !message->failed;
}

/* A field that is left out is zero, or empty. */
static struct field find_field(struct cursor message, uint64_t tag)
{
	struct field field;

	while (next_field(&message, &field)) {
		if (field.tag == tag)
			return field;
	}
	return (struct field){ .bytes = cursor_over(NULL, 0) };
}

static struct error *parse_protobuf_function(struct stored_names *stored, struct cursor message,
					     struct file *file)
{
	enum {
		ADDRESS = 1,
		SIZE,
		NAME
	};
	struct cursor name = find_field(message, NAME).bytes;
	const struct function function = { find_field(message, ADDRESS).number,
					   find_field(message, SIZE).number,
					   (const char *)name.bytes };

	return add_function(stored, file, function, name.size);
}

static struct error *parse_protobuf(struct stored_names *stored, struct cursor entry,
				    struct file *file, struct cursor *path)
{
	enum {
		PATH = 1,
		TYPE,
		CODE_ADDRESS,
		FUNCTION,
		DEX,
		ELF,
		KERNEL_MODULE
	};
	struct field field;

	while (next_field(&entry, &field)) {
		if (field.tag == PATH)
			*path = field.bytes;
		else if (field.tag == TYPE)
			file->type = field.number;
		else if (field.tag == CODE_ADDRESS)
			file->code_address = field.number;
		else if (field.tag == FUNCTION)
			TRY(parse_protobuf_function(stored, field.bytes, file));
		else if (field.tag == ELF || field.tag == KERNEL_MODULE)
			file->code_offset = find_field(field.bytes, 1).number;
	}
	return NULL;
}

/* Its path is "perf-PID.map". No record maps it: its functions have their addresses in memory. */
static struct error *list_symbol_map(struct stored_names *stored, const char *path)
{
	const struct module *module = catalog_module(stored->catalog, path, NULL);
	const char *rest = path + strcspn(path, "0123456789");
	uint64_t pid;

	TRY_ALLOC(module && (!number_take_decimal(&rest, &pid) ||
			     map_set(&stored->symbol_maps, pid, module)));
	return NULL;
}

/* Takes *@file, unless it fails. */
static struct error *keep_parsed(struct stored_names *stored, struct cursor text,
				 struct file **file)
{
	const char *path = catalog_text(stored->catalog, (const char *)text.bytes, text.size);

	TRY_ALLOC(path && (path = catalog_text(stored->catalog, path, text_path_length(path))));
	if ((*file)->type == FILE_SYMBOL_MAP)
		TRY(list_symbol_map(stored, path));
	return keep_file(stored, path, file);
}

struct error *stored_names_parse(struct stored_names *stored, struct cursor feature,
				 bool is_protobuf)
{
	while (cursor_left(&feature)) {
		struct cursor entry = cursor_slice(&feature, cursor_u32(&feature));
		OWNED(free_file) struct file *file = calloc(1, sizeof(*file));
		struct cursor path = cursor_over(NULL, 0);

		TRY_ALLOC(file);
		file->code_offset = NO_OFFSET;
		TRY((is_protobuf ? parse_protobuf : parse_plain)(stored, entry, file, &path));
		TRY(keep_parsed(stored, path, &file));
	}
	return NULL;
}

struct error *stored_names_add_kernel_code(struct stored_names *stored, const char *name,
					   uint64_t start, uint64_t size)
{
	OWNED(free_file) struct file *file = calloc(1, sizeof(*file));

	TRY_ALLOC(file && vector_push(&file->functions, (struct function){ start, size, name }));
	return keep_file(stored, name, &file);
}

bool stored_names_has_file(const struct stored_names *stored, const char *path)
{
	return file_at(stored, path);
}

bool stored_names_has_functions(const struct stored_names *stored, const char *path)
{
	const struct file *file = file_at(stored, path);

	return file && file->functions.count;
}

bool stored_names_is_dex(const struct stored_names *stored, const char *path)
{
	const struct file *file = file_at(stored, path);

	return file && file->type == FILE_DEX;
}

struct error *stored_names_place(struct stored_names *stored, const char *path,
				 const struct mapping_event *mapping, bool is_code)
{
	const struct segment segment = { mapping->file_offset, mapping->end - mapping->start };
	struct file *file = file_at(stored, path);

	if (file && file->type == FILE_KERNEL_MODULE)
		file->module_start = mapping->start;
	else if (file && file->code_offset == NO_OFFSET && is_code)
		TRY_ALLOC(vector_push(&file->segments, segment));
	return NULL;
}

/*
 * Before Android 10, simpleperf took the code to start where a frame's mapping does. It also gave
 * out data as executable, so only the frame can tell which of a file's mappings has the code.
 */
static uint64_t guess_code_offset(const struct file *file, uint64_t offset)
{
	for (size_t i = file->segments.count; i; i--) {
		const struct segment *segment = &file->segments.items[i - 1];

		if (offset - segment->file_offset < segment->size)
			return segment->file_offset;
	}
	return file->code_address;
}

/* What to add to the offset of @frame to get an address in the list of @file. */
static uint64_t bias_of(const struct file *file, const struct frame *frame)
{
	bool has_offset = file->code_offset != NO_OFFSET;

	if (file->type == FILE_KERNEL_MODULE)
		return file->code_address - file->module_start -
		       (has_offset ? file->code_offset : 0);
	/* All else is listed by address or by offset in the file, as its frames are. */
	if (file->type != FILE_ELF || frame->kind != FRAME_USER)
		return 0;
	return file->code_address -
	       (has_offset ? file->code_offset : guess_code_offset(file, frame_code_offset(frame)));
}

static struct error *name_from(const struct stored_names *stored, const char *path,
			       struct frame *frame)
{
	const struct file *file = file_at(stored, path);
	uint64_t bias = file ? bias_of(file, frame) : 0, address = frame_code_offset(frame) + bias;
	size_t rank = file ? vector_rank(&file->functions, address) : 0;
	const struct function *function = rank ? &file->functions.items[rank - 1] : NULL;

	if (!function || address - function->address >= function->size)
		return NULL;
	frame->symbol = catalog_symbol(stored->catalog, frame->module, function->name,
				       function->address - bias);
	TRY_ALLOC(frame->symbol);
	return NULL;
}

struct error *stored_names_apply(const struct stored_names *stored, struct frame *frame)
{
	TRY(name_from(stored, frame->module->path, frame));
	if (frame->symbol || frame->kind != FRAME_KERNEL)
		return NULL;
	/* Names that came from kallsyms are the kernel's, even those of its modules. */
	return name_from(stored, catalog_string(stored->catalog, MODULE_KERNEL), frame);
}

void stored_names_deinit(struct stored_names *stored)
{
	map_for_each(slot, &stored->files)
		free_file(slot->pointer);
	map_deinit(&stored->files);
	map_deinit(&stored->symbol_maps);
	arena_deinit(&stored->names);
}
