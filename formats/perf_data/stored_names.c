/* The layouts are those of record_file_format.h and record_file.proto in simpleperf. */
#include "formats/perf_data/stored_names.h"

#define NO_OFFSET UINT64_MAX

enum file_type {
	FILE_KERNEL,
	FILE_KERNEL_MODULE,
	FILE_ELF,
};

struct function {
	uint64_t address;
	uint64_t size;
	const char *name;
};

struct file {
	uint32_t type;
	uint64_t code_address; /* the lowest, in the file's own layout */
	uint64_t code_offset;  /* where that is in the file; older versions do not say */
	uint64_t bias;	       /* what to add to a frame's offset to get such an address */
	VECTOR(struct function) functions;
};

static void free_file(struct file *file)
{
	if (file)
		vector_deinit(&file->functions);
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
		TRY(keep_file(stored,
			      catalog_text(stored->catalog, (const char *)path.bytes, path.size),
			      &file));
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

bool stored_names_place(struct stored_names *stored, const char *path,
			const struct mapping_event *mapping, bool is_code)
{
	struct file *file = file_at(stored, path);
	bool has_offset = file && file->code_offset != NO_OFFSET;

	if (!file)
		return false;
	/* All else is listed by address or by offset in the file, as its frames are. */
	if (file->type == FILE_KERNEL_MODULE)
		file->bias =
			file->code_address - mapping->start - (has_offset ? file->code_offset : 0);
	else if (file->type == FILE_ELF && mapping->kind == FRAME_USER && (has_offset || is_code))
		file->bias = file->code_address -
			     (has_offset ? file->code_offset : mapping->file_offset);
	return true;
}

static struct error *name_from(const struct stored_names *stored, const char *path,
			       struct frame *frame)
{
	const struct file *file = file_at(stored, path);
	uint64_t address = file ? frame_code_offset(frame) + file->bias : 0;
	size_t rank = file ? vector_rank(&file->functions, address) : 0;
	const struct function *function = rank ? &file->functions.items[rank - 1] : NULL;

	if (!function || address - function->address >= function->size)
		return NULL;
	frame->symbol = catalog_symbol(stored->catalog, frame->module, function->name,
				       function->address - file->bias);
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
	arena_deinit(&stored->names);
}
