/*
 * Where a HotSpot keeps what dwprof reads. It lists its own types and their fields in two tables,
 * gHotSpotVMTypes and gHotSpotVMStructs. They are filled in as it starts, so they are read from the
 * process and not from the file.
 */
#pragma once

#include "runtimes/hotspot/build.h"

#define HOTSPOT_FIRST_VERSION 11
#define HOTSPOT_LAST_VERSION 25

#define HOTSPOT_WORD UINT64_C(8)
#define HOTSPOT_MAX_TYPE_SIZE 1024

enum hotspot_type {
	TYPE_ARRAY,
	TYPE_BLOB,
	TYPE_BLOCK,
	TYPE_CODELET,
	TYPE_CONST_METHOD,
	TYPE_HEAP,
	TYPE_NMETHOD,
	TYPE_PC_DESC,
	TYPE_POOL,
	TYPE_QUEUE,
	HOTSPOT_TYPE_COUNT,
};

/* layout.c has HotSpot's own name for each. */
enum hotspot_field {
	/* Static ones. */
	FIELD_VERSION,
	FIELD_HEAPS,
	FIELD_INTERPRETER,
	FIELD_CALL_STUB_RETURN,
	FIELD_COUNTERS,

	FIELD_ARRAY_LENGTH,
	FIELD_ARRAY_DATA,
	FIELD_HEAP_MEMORY,
	FIELD_HEAP_SEGMENT_MAP,
	FIELD_HEAP_SEGMENT_SHIFT,
	FIELD_SPACE_START,
	FIELD_SPACE_END,
	FIELD_BLOCK_LENGTH,
	FIELD_BLOCK_IS_USED,

	FIELD_BLOB_NAME,
	FIELD_BLOB_SIZE,
	FIELD_BLOB_HEADER_SIZE,
	FIELD_BLOB_FRAME_SIZE,
	FIELD_BLOB_FRAME_COMPLETE,
	FIELD_BLOB_CODE,
	FIELD_BLOB_DATA,
	FIELD_BLOB_MUTABLE_DATA,
	FIELD_BLOB_MUTABLE_SIZE,
	FIELD_BLOB_RELOCATION_SIZE,

	FIELD_NMETHOD_METHOD,
	FIELD_NMETHOD_ID,
	FIELD_NMETHOD_STATE,
	FIELD_NMETHOD_STUBS,
	FIELD_NMETHOD_DEOPT_HANDLER,
	FIELD_NMETHOD_DEOPT_MH_HANDLER,
	FIELD_NMETHOD_ORIGINAL_PC,
	FIELD_NMETHOD_METADATA,
	FIELD_NMETHOD_SCOPES,
	FIELD_NMETHOD_PCS,
	FIELD_NMETHOD_DEPENDENCIES,
	FIELD_NMETHOD_IMMUTABLE_DATA,
	FIELD_NMETHOD_IMMUTABLE_SIZE,
	FIELD_PC_DESC_OFFSET,
	FIELD_PC_DESC_SCOPE,

	FIELD_QUEUE_BUFFER,
	FIELD_QUEUE_END,
	FIELD_CODELET_SIZE,
	FIELD_CODELET_DESCRIPTION,

	FIELD_METHOD_CONST,
	FIELD_CONST_METHOD_POOL,
	FIELD_CONST_METHOD_SIZE,
	FIELD_CONST_METHOD_FLAGS,
	FIELD_CONST_METHOD_CODE_SIZE,
	FIELD_CONST_METHOD_NAME,
	FIELD_POOL_CLASS,
	FIELD_POOL_LENGTH,
	FIELD_POOL_FILE,
	FIELD_CLASS_NAME,
	FIELD_CLASS_FILE,
	FIELD_SYMBOL_LENGTH,
	FIELD_SYMBOL_BODY,
	HOTSPOT_FIELD_COUNT,
};

struct hotspot_member {
	uint64_t offset; /* of a static field, its address */
	uint8_t size;	 /* 0 if this version lacks the field */
	bool is_signed;
	bool is_pointer;
};

struct hotspot_layout {
	unsigned version;
	uint32_t sizes[HOTSPOT_TYPE_COUNT];
	struct hotspot_member members[HOTSPOT_FIELD_COUNT];
};

static inline bool hotspot_layout_has(const struct hotspot_layout *layout, enum hotspot_field field)
{
	return layout->members[field].size;
}

/*
 * @bias is what the process adds to the file's addresses. The code is EAGAIN if HotSpot has not
 * started yet, and ENOTSUP if it cannot be read. Such a message goes on from the file's name.
 */
MUST_CHECK struct error *hotspot_layout_read(struct hotspot_layout *layout,
					     struct runtime_memory *memory,
					     const struct hotspot_build *build, uint64_t bias);
