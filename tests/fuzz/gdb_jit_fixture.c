#include "modules/jit/debug_index.h"
#include "symbols/dwarf/debug_info.h"
#include "tests/fuzz/targets.h"
#include "unwind/cfi_row.h"

#define DESCRIPTOR_SIZE 64
#define MAX_USED_FUNCTIONS 64

static bool read_memory(void *memory, uint64_t address, void *to, size_t size)
{
	struct cursor from = *(const struct cursor *)memory;
	const void *bytes;

	cursor_seek(&from, address);
	bytes = cursor_bytes(&from, size);
	return bytes && memcpy(to, bytes, size);
}

static struct error *use_function(const struct debug_function *function, enum arch arch)
{
	const struct debug_object *object = function->object;
	const struct object_fde *fde = object_cfi_find(&object->cfi, function->code.start);
	CLEANUP(cfi_table_deinit) struct cfi_table table = { 0 };
	struct places places = { 0 };

	fuzz_touch(function->code.name);
	if (fde) {
		const struct eh_frame eh_frame = { object->cfi.tables.bytes + fde->table_offset,
						   fde->table_size };

		TRY(cfi_table_open_generated(&table, &eh_frame, arch));
		TRY(cfi_row_find(&table, fde->start + fde->size - 1, &(struct cfi_row){ 0 },
				 &(bool){ false }));
	}
	if (object->dwarf)
		TRY(debug_info_find(object->dwarf, function->code.start, &places));
	fuzz_touch(places.items[0].file);
	return NULL;
}

static struct error *use_index(const struct debug_index *index, enum arch arch)
{
	size_t used = 0;

	vector_for_each(object, &index->objects) {
		vector_for_each(function, &(*object)->functions) {
			uint64_t address = function->code.start;
			const struct debug_function *found;

			if (used++ == MAX_USED_FUNCTIONS)
				return NULL;
			found = debug_index_find(index, address, UINT64_MAX - 1);
			fuzz_require(!found || jit_code_holds(&found->code, address));
			TRY(use_function(function, arch));
		}
	}
	return NULL;
}

/* A process's memory from address 0: a descriptor, what it next becomes, and the architecture. */
struct error *fuzz_gdb_jit(struct cursor input)
{
	CLEANUP(debug_reader_deinit) struct debug_reader reader = { 0 };
	CLEANUP(debug_index_deinit) struct debug_index index = { 0 };
	struct cursor rest = input;
	enum arch arch;

	cursor_skip(&rest, 2 * (size_t)DESCRIPTOR_SIZE);
	arch = ARCH_X86_64 + cursor_u8(&rest) % (ARCH_COUNT - ARCH_X86_64);
	for (uint64_t address = 0; address <= DESCRIPTOR_SIZE; address += DESCRIPTOR_SIZE) {
		CLEANUP(debug_news_deinit) struct debug_news news = { 0 };

		reader.list = (struct debug_list){ address, arch, read_memory, &input };
		TRY(debug_reader_read(&reader, &news));
		TRY(debug_index_update(&index, &news, UINT64_MAX, true));
	}
	return use_index(&index, arch);
}
