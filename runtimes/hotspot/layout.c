#include "runtimes/hotspot/layout.h"

#include "core/text.h"

/* HotSpot's tables have about 900 rows of 48 bytes. */
#define MAX_ROWS 8192
#define MAX_ROW_SIZE 128
#define NAME_SIZE 64

#define VERSION_IN_JDK_8 25

static const char *const type_names[HOTSPOT_TYPE_COUNT] = {
	[TYPE_ARRAY] = "GrowableArray<int>", [TYPE_BLOB] = "CodeBlob",
	[TYPE_BLOCK] = "HeapBlock",	     [TYPE_CODELET] = "InterpreterCodelet",
	[TYPE_CONST_METHOD] = "ConstMethod", [TYPE_HEAP] = "CodeHeap",
	[TYPE_NMETHOD] = "nmethod",	     [TYPE_PC_DESC] = "PcDesc",
	[TYPE_POOL] = "ConstantPool",	     [TYPE_QUEUE] = "StubQueue",
};

/* A field that has been moved or renamed has a row for each name. */
static const struct field_name {
	enum hotspot_field field;
	const char *owner, *name;
} field_names[] = {
	{ FIELD_VERSION, "Abstract_VM_Version", "_vm_major_version" },
	{ FIELD_HEAPS, "CodeCache", "_heaps" },
	{ FIELD_INTERPRETER, "AbstractInterpreter", "_code" },
	{ FIELD_CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address" },
	{ FIELD_COUNTERS, "PerfMemory", "_prologue" },
	{ FIELD_ARRAY_LENGTH, "GrowableArrayBase", "_len" },
	{ FIELD_ARRAY_LENGTH, "GenericGrowableArray", "_len" },
	{ FIELD_ARRAY_DATA, "GrowableArray<int>", "_data" },
	{ FIELD_HEAP_MEMORY, "CodeHeap", "_memory" },
	{ FIELD_HEAP_SEGMENT_MAP, "CodeHeap", "_segmap" },
	{ FIELD_HEAP_SEGMENT_SHIFT, "CodeHeap", "_log2_segment_size" },
	{ FIELD_SPACE_START, "VirtualSpace", "_low_boundary" },
	{ FIELD_SPACE_END, "VirtualSpace", "_high_boundary" },
	{ FIELD_BLOCK_LENGTH, "HeapBlock::Header", "_length" },
	{ FIELD_BLOCK_IS_USED, "HeapBlock::Header", "_used" },
	{ FIELD_BLOB_NAME, "CodeBlob", "_name" },
	{ FIELD_BLOB_SIZE, "CodeBlob", "_size" },
	{ FIELD_BLOB_HEADER_SIZE, "CodeBlob", "_header_size" },
	{ FIELD_BLOB_FRAME_SIZE, "CodeBlob", "_frame_size" },
	{ FIELD_BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset" },
	{ FIELD_BLOB_CODE, "CodeBlob", "_code_offset" },
	{ FIELD_BLOB_CODE, "CodeBlob", "_code_begin" },
	{ FIELD_BLOB_DATA, "CodeBlob", "_data_offset" },
	{ FIELD_BLOB_MUTABLE_DATA, "CodeBlob", "_mutable_data" },
	{ FIELD_BLOB_MUTABLE_SIZE, "CodeBlob", "_mutable_data_size" },
	{ FIELD_BLOB_RELOCATION_SIZE, "CodeBlob", "_relocation_size" },
	{ FIELD_NMETHOD_METHOD, "nmethod", "_method" },
	{ FIELD_NMETHOD_METHOD, "CompiledMethod", "_method" },
	{ FIELD_NMETHOD_ID, "nmethod", "_compile_id" },
	{ FIELD_NMETHOD_STATE, "nmethod", "_state" },
	{ FIELD_NMETHOD_STUBS, "nmethod", "_stub_offset" },
	{ FIELD_NMETHOD_DEOPT_HANDLER, "nmethod", "_deopt_handler_offset" },
	{ FIELD_NMETHOD_DEOPT_HANDLER, "CompiledMethod", "_deopt_handler_begin" },
	{ FIELD_NMETHOD_DEOPT_MH_HANDLER, "nmethod", "_deopt_mh_handler_offset" },
	{ FIELD_NMETHOD_DEOPT_MH_HANDLER, "CompiledMethod", "_deopt_mh_handler_begin" },
	{ FIELD_NMETHOD_ORIGINAL_PC, "nmethod", "_orig_pc_offset" },
	{ FIELD_NMETHOD_METADATA, "nmethod", "_metadata_offset" },
	{ FIELD_NMETHOD_SCOPES, "nmethod", "_scopes_data_offset" },
	{ FIELD_NMETHOD_SCOPES, "CompiledMethod", "_scopes_data_begin" },
	{ FIELD_NMETHOD_PCS, "nmethod", "_scopes_pcs_offset" },
	{ FIELD_NMETHOD_DEPENDENCIES, "nmethod", "_dependencies_offset" },
	{ FIELD_NMETHOD_IMMUTABLE_DATA, "nmethod", "_immutable_data" },
	{ FIELD_NMETHOD_IMMUTABLE_SIZE, "nmethod", "_immutable_data_size" },
	{ FIELD_PC_DESC_OFFSET, "PcDesc", "_pc_offset" },
	{ FIELD_PC_DESC_SCOPE, "PcDesc", "_scope_decode_offset" },
	{ FIELD_QUEUE_BUFFER, "StubQueue", "_stub_buffer" },
	{ FIELD_QUEUE_END, "StubQueue", "_queue_end" },
	{ FIELD_CODELET_SIZE, "InterpreterCodelet", "_size" },
	{ FIELD_CODELET_DESCRIPTION, "InterpreterCodelet", "_description" },
	{ FIELD_METHOD_CONST, "Method", "_constMethod" },
	{ FIELD_CONST_METHOD_POOL, "ConstMethod", "_constants" },
	{ FIELD_CONST_METHOD_SIZE, "ConstMethod", "_constMethod_size" },
	{ FIELD_CONST_METHOD_FLAGS, "ConstMethod", "_flags" },
	{ FIELD_CONST_METHOD_FLAGS, "ConstMethod", "_flags._flags" },
	{ FIELD_CONST_METHOD_CODE_SIZE, "ConstMethod", "_code_size" },
	{ FIELD_CONST_METHOD_NAME, "ConstMethod", "_name_index" },
	{ FIELD_POOL_CLASS, "ConstantPool", "_pool_holder" },
	{ FIELD_POOL_LENGTH, "ConstantPool", "_length" },
	{ FIELD_POOL_FILE, "ConstantPool", "_source_file_name_index" },
	{ FIELD_CLASS_NAME, "Klass", "_name" },
	{ FIELD_CLASS_FILE, "InstanceKlass", "_source_file_name_index" },
	{ FIELD_SYMBOL_LENGTH, "Symbol", "_length" },
	{ FIELD_SYMBOL_BODY, "Symbol", "_body" },
};

struct vm_table {
	struct runtime_memory *memory;
	const uint64_t *exports; /* their values */
	uint64_t next;
	uint64_t stride;
	size_t count;
	uint8_t row[MAX_ROW_SIZE];
	uint64_t name_address; /* rows that follow each other mostly share it */
	char name[NAME_SIZE];  /* of the row's type */
};

static uint64_t column(const struct vm_table *table, enum hotspot_export which, size_t size)
{
	struct cursor row = cursor_over(table->row, table->stride);

	cursor_seek(&row, table->exports[which]);
	return cursor_uint(&row, size);
}

static void text_column(const struct vm_table *table, enum hotspot_export which,
			char text[NAME_SIZE])
{
	runtime_memory_read_string(table->memory, column(table, which, HOTSPOT_WORD), text,
				   NAME_SIZE);
}

/* The last row has no name. */
static bool next_row(struct vm_table *table, enum hotspot_export name_column)
{
	uint64_t name_address;

	if (table->count++ == MAX_ROWS || table->stride > MAX_ROW_SIZE ||
	    !runtime_memory_read(table->memory, table->next, table->row, table->stride))
		return false;
	table->next += table->stride;
	name_address = column(table, name_column, HOTSPOT_WORD);
	if (name_address != table->name_address)
		text_column(table, name_column, table->name);
	table->name_address = name_address;
	return name_address;
}

static struct hotspot_member member_of_type(const char *type)
{
	static const struct {
		const char *ending;
		struct hotspot_member member;
	} types[] = {
		{ "*", { .size = 8, .is_pointer = true } },
		{ "address", { .size = 8, .is_pointer = true } },
		{ "size_t", { .size = 8 } },
		{ "int", { .size = 4, .is_signed = true } },
		{ "uint32_t", { .size = 4 } },
		{ "u4", { .size = 4 } },
		{ "int16_t", { .size = 2, .is_signed = true } },
		{ "unsigned short", { .size = 2 } },
		{ "u2", { .size = 2 } },
		{ "char", { .size = 1, .is_signed = true } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (text_ends_with(type, types[i].ending))
			return types[i].member;
	}
	/* A bool; or a struct or an array, of which only the offset is used. */
	return (struct hotspot_member){ .size = 1 };
}

static void take_field(struct hotspot_layout *layout, const struct vm_table *table)
{
	char name[NAME_SIZE] = "", type[NAME_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(field_names); i++) {
		struct hotspot_member *member = &layout->members[field_names[i].field];
		bool is_static;

		if (strcmp(table->name, field_names[i].owner) != 0)
			continue;
		if (!*name)
			text_column(table, EXPORT_FIELD_NAME, name);
		if (strcmp(name, field_names[i].name) != 0)
			continue;
		text_column(table, EXPORT_FIELD_TYPE, type);
		is_static = column(table, EXPORT_FIELD_IS_STATIC, sizeof(int32_t));
		*member = member_of_type(type);
		member->offset =
			column(table, is_static ? EXPORT_FIELD_ADDRESS : EXPORT_FIELD_OFFSET,
			       HOTSPOT_WORD);
	}
}

static void read_tables(struct hotspot_layout *layout, struct runtime_memory *memory,
			const uint64_t *exports)
{
	struct vm_table fields = { memory, exports, exports[EXPORT_FIELDS],
				   exports[EXPORT_FIELD_STRIDE] };
	struct vm_table types = { memory, exports, exports[EXPORT_TYPES],
				  exports[EXPORT_TYPE_STRIDE] };

	while (next_row(&fields, EXPORT_FIELD_OWNER))
		take_field(layout, &fields);
	while (next_row(&types, EXPORT_TYPE_NAME)) {
		for (size_t i = 0; i < HOTSPOT_TYPE_COUNT; i++) {
			if (strcmp(types.name, type_names[i]) == 0)
				layout->sizes[i] =
					column(&types, EXPORT_TYPE_SIZE, sizeof(uint32_t));
		}
	}
}

/* From 23, an nmethod's debug information is outside the code cache. From 25, its metadata is. */
static bool is_needed(const struct hotspot_layout *layout, enum hotspot_field field)
{
	switch (field) {
	case FIELD_COUNTERS:
	case FIELD_BLOB_MUTABLE_DATA:
	case FIELD_NMETHOD_IMMUTABLE_DATA:
	case FIELD_POOL_FILE:
	case FIELD_CLASS_FILE:
		return false;
	case FIELD_NMETHOD_IMMUTABLE_SIZE:
		return hotspot_layout_has(layout, FIELD_NMETHOD_IMMUTABLE_DATA);
	case FIELD_NMETHOD_DEPENDENCIES:
		return !hotspot_layout_has(layout, FIELD_NMETHOD_IMMUTABLE_DATA);
	case FIELD_BLOB_MUTABLE_SIZE:
	case FIELD_BLOB_RELOCATION_SIZE:
		return hotspot_layout_has(layout, FIELD_BLOB_MUTABLE_DATA);
	case FIELD_NMETHOD_METADATA:
		return !hotspot_layout_has(layout, FIELD_BLOB_MUTABLE_DATA);
	default:
		return true;
	}
}

static struct error *check(const struct hotspot_layout *layout)
{
	if (layout->version < HOTSPOT_FIRST_VERSION || layout->version > HOTSPOT_LAST_VERSION)
		return error_new(ENOTSUP, "is of JDK %u, and dwprof knows %u to %u",
				 layout->version, HOTSPOT_FIRST_VERSION, HOTSPOT_LAST_VERSION);
	for (size_t i = 0; i < ARRAY_SIZE(field_names); i++) {
		const struct field_name *row = &field_names[i];

		if (!hotspot_layout_has(layout, row->field) && is_needed(layout, row->field))
			return error_new(ENOTSUP, "is a HotSpot %u that does not describe %s::%s",
					 layout->version, row->owner, row->name);
	}
	for (size_t i = 0; i < HOTSPOT_TYPE_COUNT; i++) {
		if (!layout->sizes[i] || layout->sizes[i] > HOTSPOT_MAX_TYPE_SIZE)
			return error_new(ENOTSUP, "is a HotSpot %u whose %s is not the usual one",
					 layout->version, type_names[i]);
	}
	return NULL;
}

struct error *hotspot_layout_read(struct hotspot_layout *layout, struct runtime_memory *memory,
				  const struct hotspot_build *build, uint64_t bias)
{
	uint64_t exports[HOTSPOT_EXPORT_COUNT];

	*layout = (struct hotspot_layout){ 0 };
	for (size_t i = 0; i < HOTSPOT_EXPORT_COUNT; i++) {
		if (!runtime_memory_read(memory, bias + build->exports[i], &exports[i],
					 HOTSPOT_WORD))
			return error_new(ENOTSUP, "is in a process that has ended, or whose memory "
						  "this user may not read");
	}
	if (!exports[EXPORT_FIELD_STRIDE] || !exports[EXPORT_TYPE_STRIDE])
		return error_new(EAGAIN, "has not been initialised");
	read_tables(layout, memory, exports);
	if (!runtime_memory_read(memory, layout->members[FIELD_VERSION].offset, &layout->version,
				 sizeof(layout->version)) ||
	    !layout->version)
		return error_new(ENOTSUP, "is a HotSpot that does not give its version");
	/* HotSpot had numbers of its own up to JDK 8, whose code cache is a single heap. */
	if (!hotspot_layout_has(layout, FIELD_HEAPS) && layout->version == VERSION_IN_JDK_8)
		layout->version = 8;
	return check(layout);
}
