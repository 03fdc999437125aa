#include "runtimes/v8/build.h"

#include <errno.h>

#include "runtimes/v8/built_ins.h"
#include "runtimes/v8/exports.h"

#define KNOWN_VERSIONS "those of Node.js 18, 20, 22 and 24"
#define MAX_NAME 96

#define ARM64_CLOSURE_REGISTER (ARM64_X0 + 1)

_Static_assert(sizeof(struct v8_layout) <= sizeof((struct walker_description){}.layout),
	       "the walker can be told all of it");

/*
 * The symbols leave out some members, and other ones in each version. These are from the classes'
 * definitions, in V8's src/objects.
 */
static const struct version {
	int32_t major, minor;
	struct v8_layout layout;
	struct v8_code_layout code;
} versions[] = {
	{ 10, 2,
	  .code = { .bytecode_positions = 32,
		    .code_data = 16,
		    .code_positions = 24,
		    .data_inlined_count = 1,
		    .data_literals = 2,
		    .data_shared = 6,
		    .data_inlinings = 7 } },
	{ 11, 3,
	  .code = { .bytecode_positions = 32,
		    .stream_code = 8,
		    .code_stream = 32,
		    .code_start = 40,
		    .code_size = 56 } },
	{ 12, 4,
	  .code = { .bytecode_positions = 24,
		    .stream_code = 8,
		    .code_data = 8,
		    .code_positions = 16 } },
	{ 13, 6, .layout.scope_start = 32,
	  .code = { .bytecode_positions = 24,
		    .stream_code = 8,
		    .code_data = 8,
		    .maglev_kind = 11,
		    .code_positions = 16 } },
};

/* Those that are the same in all of these versions. */
#define SCRIPT_SOURCE 8
#define SCRIPT_LINE_OFFSET 24
#define DEBUG_INFO_SCRIPT 24
#define SHARED_DATA 8
#define INTERPRETER_DATA_BYTECODE 8

#define WALKER(member) offsetof(struct v8_build, layout.member)
#define CODE(member) offsetof(struct v8_build, code.member)

/* The symbols that give a member, without v8dbg_. A later row overrides an earlier one. */
static const struct member {
	size_t place;
	const char *symbol;
	bool is_optional;
} members[] = {
	{ WALKER(closure_shared), "class_JSFunction__shared__" },
	{ WALKER(shared_name), "class_SharedFunctionInfo__name_or_scope_info__" },
	{ WALKER(shared_script), "class_SharedFunctionInfo__script_or_debug_info__" },
	{ WALKER(shared_script), "class_SharedFunctionInfo__script__" },
	{ WALKER(shared_flags), "class_SharedFunctionInfo__flags__" },
	{ WALKER(scope_local_count), "scopeinfo_idx_ncontextlocals" },
	{ WALKER(scope_locals), "scopeinfo_idx_first_vars" },
	{ WALKER(script_source), "class_Script__source__" },
	{ WALKER(script_name), "class_Script__name__" },
	{ WALKER(script_id), "class_Script__line_ends__" },
	{ WALKER(shared_type), "type_SharedFunctionInfo__" },
	{ WALKER(scope_type), "type_ScopeInfo__" },
	{ WALKER(script_type), "type_Script__" },
	{ WALKER(debug_info_type), "type_DebugInfo__" },
	{ CODE(closure_context), "class_JSFunction__context__" },
	{ CODE(shared_data), "class_SharedFunctionInfo__function_data__" },
	{ CODE(bytecode_start), "class_BytecodeArray__data__" },
	{ CODE(code_stream), "class_Code__instruction_stream__", .is_optional = true },
	{ CODE(code_start), "class_Code__instruction_start__" },
	{ CODE(code_size), "class_Code__instruction_size__" },
	{ CODE(code_flags), "class_Code__flags__", .is_optional = true },
	{ CODE(code_data), "class_Code__deoptimization_data__" },
	{ CODE(code_positions), "class_Code__source_position_table__" },
	{ CODE(data_inlined_count), "DeoptimizationDataInlinedFunctionCountIndex" },
	{ CODE(data_literals), "DeoptimizationDataLiteralArrayIndex" },
	{ CODE(data_shared), "DeoptimizationDataSharedFunctionInfoIndex" },
	{ CODE(data_shared), "DeoptimizationDataSharedFunctionInfoWrapperIndex" },
	{ CODE(data_shared), "DeoptimizationDataWrappedSharedFunctionInfoIndex" },
	{ CODE(data_inlinings), "DeoptimizationDataInliningPositionsIndex" },
	{ CODE(wrapper_shared), "class_SharedFunctionInfoWrapper__shared_info__",
	  .is_optional = true },
	{ CODE(bytecode_type), "type_BytecodeArray__" },
	{ CODE(interpreter_data_type), "type_InterpreterData__" },
	{ CODE(code_type), "type_Code__" },
	{ CODE(header_type), "type_Code__" },
	{ CODE(header_type), "type_InstructionStream__" },
	{ CODE(regexp_frame), "frametype_IrregexpFrame", .is_optional = true },
	{ CODE(wasm_frame), "frametype_WasmFrame", .is_optional = true },
};

/* What walker.h and build.h take for granted. Compressed pointers change most of it. */
static const struct constant {
	const char *symbol;
	int32_t value;
} constants[] = {
	{ "TaggedSize", V8_WORD },
	{ "HeapObjectTag", V8_OBJECT_TAG },
	{ "SmiShiftSize", 31 },
	{ "class_Map__instance_type__", V8_MAP_TYPE },
	{ "class_FixedArrayBase__length__", V8_ARRAY_LENGTH },
	{ "class_FixedArray__data__", V8_ARRAY_ITEMS },
	{ "class_String__length__", offsetof(struct v8_string, length) },
	{ "class_ConsString__first__", offsetof(struct v8_string, first) },
	{ "class_SlicedString__offset__", offsetof(struct v8_string, second) },
	{ "FirstNonstringType", V8_FIRST_OTHER_TYPE },
	{ "StringRepresentationMask", V8_STRING_FORM },
	{ "OneByteStringTag", V8_STRING_IS_ONE_BYTE },
	{ "SeqStringTag", V8_STRING_SEQUENTIAL },
	{ "ConsStringTag", V8_STRING_CONS },
	{ "ExternalStringTag", V8_STRING_EXTERNAL },
	{ "SlicedStringTag", V8_STRING_SLICED },
	{ "ThinStringTag", V8_STRING_THIN },
	{ "off_fp_context", V8_FRAME_CONTEXT },
	{ "off_fp_function", V8_FRAME_CLOSURE },
	{ "off_fp_bytecode_array", V8_FRAME_BYTECODE },
	{ "off_fp_bytecode_offset", V8_FRAME_BYTECODE_OFFSET },
};

static bool read_integer(const struct v8_exports *exports, const char *symbol, int32_t *value)
{
	char name[MAX_NAME];

	snprintf(name, sizeof(name), "v8dbg_%s", symbol);
	return v8_exports_integer(exports, name, value);
}

static struct error *find_version(const struct v8_exports *exports, struct v8_build *build)
{
	int32_t major = 0, minor = 0;

	v8_exports_integer(exports, V8_MAJOR_VERSION, &major);
	v8_exports_integer(exports, V8_MINOR_VERSION, &minor);
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (versions[i].major == major && versions[i].minor == minor) {
			build->layout = versions[i].layout;
			build->code = versions[i].code;
			return NULL;
		}
	}
	if (!major)
		return error_new(ENOTSUP, "%s has a V8 that does not say its version",
				 exports->image->path);
	return error_new(ENOTSUP, "%s has V8 %d.%d, and dwprof knows " KNOWN_VERSIONS,
			 exports->image->path, major, minor);
}

static struct error *check_constants(const struct v8_exports *exports)
{
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		int32_t value = constants[i].value;

		read_integer(exports, constants[i].symbol, &value);
		if (value != constants[i].value)
			return error_new(
				ENOTSUP,
				"%s has a V8 whose objects are not the usual ones, as with "
				"compressed pointers: v8dbg_%s is %d",
				exports->image->path, constants[i].symbol, value);
	}
	return NULL;
}

static uint16_t *member_in(struct v8_build *build, const struct member *member)
{
	return (void *)((char *)build + member->place);
}

static struct error *read_members(const struct v8_exports *exports, struct v8_build *build)
{
	struct v8_layout *layout = &build->layout;

	layout->script_source = SCRIPT_SOURCE;
	layout->script_line_offset = SCRIPT_LINE_OFFSET;
	layout->debug_info_script = DEBUG_INFO_SCRIPT;
	build->code.shared_data = SHARED_DATA;
	build->code.interpreter_data_bytecode = INTERPRETER_DATA_BYTECODE;
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		int32_t value;

		if (read_integer(exports, members[i].symbol, &value))
			*member_in(build, &members[i]) = value;
	}
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		if (!*member_in(build, &members[i]) && !members[i].is_optional)
			return error_new(ENOTSUP, "%s has a V8 without the symbol v8dbg_%s",
					 exports->image->path, members[i].symbol);
	}
	/*
	 * The id follows the ends of the lines, and a ScopeInfo's words count from after its map.
	 */
	layout->script_id += V8_WORD;
	layout->scope_local_count = (layout->scope_local_count + 1) * V8_WORD;
	layout->scope_locals = (layout->scope_locals + 1) * V8_WORD;
	layout->closure_register =
		exports->image->arch == ARCH_ARM64 ? ARM64_CLOSURE_REGISTER : X86_64_RDI;
	layout->pc_register = exports->image->arch == ARCH_ARM64 ? ARM64_PC : X86_64_RIP;
	return NULL;
}

static void read_bytecode_sizes(const struct v8_exports *exports, struct v8_build *build)
{
	const struct v8_export *table = v8_exports_symbol(exports, V8_BYTECODE_SIZES);

	if (table && table->size <= sizeof(build->bytecode_sizes) &&
	    image_read(exports->image, table->address, build->bytecode_sizes, table->size) ==
		    table->size)
		build->bytecode_count = table->size / V8_OPERAND_SCALES;
}

static struct error *claim_built_ins(const struct image *image, struct v8_build *build)
{
	struct walker_description *description = &build->common.description;
	uint64_t address, size;

	TRY(v8_built_ins_find(image, &address, &size));
	if (!size || !image_offset_of(image, address, &build->common.file_offset))
		return error_new(ENOTSUP, "%s has a V8 whose built-ins were not found",
				 image->path);
	description->code_size = MIN(size, UINT32_MAX);
	description->number = V8_LANGUAGE;
	memcpy(description->layout, &build->layout, sizeof(build->layout));
	return NULL;
}

struct error *v8_build_recognise(const struct image *image, Elf *elf, struct runtime_build **found)
{
	CLEANUP(v8_exports_deinit) struct v8_exports exports = { 0 };
	OWNED(free) struct v8_build *build = NULL;

	TRY(v8_exports_find(image, elf, &exports));
	if (!exports.symbols.count)
		return NULL;
	if (arch_is_32_bit(image->arch))
		return error_new(ENOTSUP, "%s has a 32-bit V8", image->path);
	TRY_ALLOC(build = calloc(1, sizeof(*build)));
	TRY(find_version(&exports, build));
	TRY(check_constants(&exports));
	TRY(read_members(&exports, build));
	read_bytecode_sizes(&exports, build);
	TRY(claim_built_ins(image, build));
	*found = &TAKE(build)->common;
	return NULL;
}

void v8_build_free(struct runtime_build *build)
{
	free(container_of(build, struct v8_build, common));
}
