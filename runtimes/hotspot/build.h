/* Recognises libjvm.so, by the symbols that it exports for debuggers. */
#pragma once

#include "runtimes/runtime.h"

/* Each is a variable of 8 bytes. A table's columns are offsets within its rows. */
enum hotspot_export {
	EXPORT_FIELDS,
	EXPORT_FIELD_STRIDE,
	EXPORT_FIELD_OWNER,
	EXPORT_FIELD_NAME,
	EXPORT_FIELD_TYPE,
	EXPORT_FIELD_IS_STATIC,
	EXPORT_FIELD_OFFSET,
	EXPORT_FIELD_ADDRESS,
	EXPORT_TYPES,
	EXPORT_TYPE_STRIDE,
	EXPORT_TYPE_NAME,
	EXPORT_TYPE_SIZE,
	HOTSPOT_EXPORT_COUNT,
};

/* Its addresses are the file's own. It claims none of the file's code. */
struct hotspot_build {
	struct runtime_build common;
	enum arch arch;
	uint64_t code_address; /* of common.file_offset */
	uint64_t exports[HOTSPOT_EXPORT_COUNT];
	uint64_t stub_list;	       /* StubCodeDesc::_list, or 0 if the file is stripped */
	atomic_bool has_noted_refusal; /* all that changes: many processes may share the file */
};

MUST_CHECK struct error *hotspot_build_recognise(const struct image *image, Elf *elf,
						 struct runtime_build **found);
void hotspot_build_free(struct runtime_build *build);
