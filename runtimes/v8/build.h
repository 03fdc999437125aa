/* Recognises a build of V8, and finds out where its objects have their members. */
#pragma once

#include "runtimes/runtime.h"
#include "runtimes/v8/walker.h"

/* An array has its length in the second word, and then its items. */
#define V8_ARRAY_LENGTH V8_WORD
#define V8_ARRAY_ITEMS (2 * V8_WORD)

/* An operand has one of three sizes, as a prefix to the bytecode says. */
#define V8_OPERAND_SCALES 3
#define V8_MAX_BYTECODES 256

/* What only user space needs. All are offsets, unless they say otherwise. */
struct v8_code_layout {
	uint16_t closure_context;
	uint16_t shared_data; /* its bytecode, or what leads to that */
	uint16_t interpreter_data_bytecode;
	uint16_t bytecode_positions, bytecode_start;

	/* Before V8 11 the instructions are in the Code object, and these two are 0. */
	uint16_t stream_code, code_stream;
	uint16_t code_start; /* of a pointer to the instructions, or else of themselves */
	uint16_t code_size;
	uint16_t code_data; /* deoptimisation data; or in baseline code, the bytecode */
	uint16_t code_positions;

	/* Indexes in the deoptimisation data. */
	uint16_t data_inlined_count, data_literals, data_shared, data_inlinings;
	uint16_t wrapper_shared; /* 0 unless the data has its function in such a wrapper */

	uint16_t bytecode_type, interpreter_data_type, code_type;
	uint16_t header_type; /* of the object that holds instructions */

	/* Types of frame; 0 if there is none. */
	uint16_t regexp_frame, wasm_frame;

	/* The kind of code, in its flags, that maglev.h can read; 0 if there is none. */
	uint16_t maglev_kind, code_flags;
};

/* The code that it claims is the built-ins. */
struct v8_build {
	struct runtime_build common;
	struct v8_layout layout;
	struct v8_code_layout code;
	uint16_t bytecode_count; /* 0 if their sizes are not known */
	uint8_t bytecode_sizes[V8_OPERAND_SCALES * V8_MAX_BYTECODES];
};

MUST_CHECK struct error *v8_build_recognise(const struct image *image, Elf *elf,
					    struct runtime_build **found);
void v8_build_free(struct runtime_build *build);
