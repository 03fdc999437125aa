/*
 * Finds the symbols by which V8 describes itself. Most are integers that begin with v8dbg_, which
 * V8's tools/gen-postmortem-metadata.py makes for debuggers. Stripping leaves those in place.
 */
#pragma once

#include "modules/image.h"

struct v8_exports {
	const struct image *image;
	VECTOR(struct v8_export {
		const char *name; /* it belongs to the libelf handle */
		uint64_t address;
		uint64_t size;
	}) symbols;
};

/* Leaves @exports empty, and does so quickly, for a file without V8. */
MUST_CHECK struct error *v8_exports_find(const struct image *image, Elf *elf,
					 struct v8_exports *exports);
void v8_exports_deinit(struct v8_exports *exports);

/*
 * A symbol, or NULL. A @name that ends in two underscores may go on with anything: what follows is
 * the member's type, whose spelling changes between versions.
 */
const struct v8_export *v8_exports_symbol(const struct v8_exports *exports, const char *name);

/* Leaves *@value alone if there is no such symbol. */
bool v8_exports_integer(const struct v8_exports *exports, const char *name, int32_t *value);

#define V8_MAJOR_VERSION "_ZN2v88internal7Version6major_E"
#define V8_MINOR_VERSION "_ZN2v88internal7Version6minor_E"
#define V8_BYTECODE_SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
