#include "modules/jit/debug_object.h"

#include "modules/debugdata.h"
#include "modules/elf_tables.h"
#include "modules/jit/relocation.h"

#define OBJECT_PATH "a JIT compiler's object"
#define MAX_FUNCTIONS (1 << 20)
#define MAX_NAME_BYTES (16 * KIB)
#define MAX_NAMES_BYTES (64 * MIB)

/* What libelf keeps of a small file. */
#define IMAGE_OVERHEAD (8 * KIB)

/* A function without a size reaches to the end of its section, until trim() has seen the next. */
static struct error *add_symbol(struct debug_object *object, const struct image *image,
				const GElf_Sym *symbol, const char *name)
{
	struct debug_function function = { .object = object, .name_offset = object->names.size };
	int type = GELF_ST_TYPE(symbol->st_info);
	struct jit_code *code = &function.code;
	GElf_Shdr section = { 0 };

	if (symbol->st_shndx != SHN_ABS)
		gelf_getshdr(elf_getscn(image->elf, symbol->st_shndx), &section);
	if (!name || !name[0] || symbol->st_shndx == SHN_UNDEF ||
	    (type != STT_FUNC &&
	     (type != STT_NOTYPE || !symbol->st_size || !(section.sh_flags & SHF_EXECINSTR))))
		return NULL;
	code->start = relocation_symbol_address(symbol, &section);
	/* The lowest bit says that a function is in Thumb code. */
	if (image->arch == ARCH_ARM)
		code->start &= ~UINT64_C(1);
	code->size = symbol->st_size ?: excess(section.sh_addr + section.sh_size, code->start);
	if (!code->size || code->size > UINT64_MAX - code->start)
		return NULL;
	function.is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
	buffer_add(&object->names, name, strnlen(name, MAX_NAME_BYTES));
	buffer_u8(&object->names, '\0');
	TRY_ALLOC(!object->names.failed && vector_push(&object->functions, function));
	return NULL;
}

static uint64_t find_text(const struct image *image)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			return header.sh_addr;
	}
	return 0;
}

static struct error *add_relocated(struct debug_object *object, struct image *image,
				   bool wants_lines)
{
	struct elf_symbols table = elf_tables_symtab(image);
	GElf_Sym symbol;

	if (!table.symbols)
		table = elf_tables_dynsym(image);
	for (int i = 0; gelf_getsym(table.symbols, i, &symbol); i++) {
		if (object->functions.count < MAX_FUNCTIONS && object->names.size < MAX_NAMES_BYTES)
			TRY(add_symbol(object, image, &symbol, elf_tables_name(&table, &symbol)));
	}
	if (wants_lines && !object->dwarf && section_find(image, ".debug_info")) {
		object->dwarf = image_hold(image);
		object->size += image->file_size + IMAGE_OVERHEAD;
	}
	return object_cfi_add(&object->cfi, image, find_text(image));
}

static struct error *add_file(struct debug_object *object, struct image *file, bool wants_lines)
{
	OWNED(image_release) struct image *image = image_hold(file);
	OWNED(error_free) struct error *error = relocation_apply(&image);

	if (error)
		return error->code == ENOMEM ? TAKE(error) : NULL;
	return add_relocated(object, image, wants_lines);
}

/* Of the names of one function, the first public one is the first. */
static int compare_functions(const void *left, const void *right)
{
	const struct debug_function *a = left, *b = right;

	return COMPARE(a->code.start, b->code.start) ?:
	       COMPARE(a->is_local, b->is_local)     ?:
						       COMPARE(a->name_offset, b->name_offset);
}

/* Keeps one function for each start, and ends each where the next begins. */
static void trim(struct debug_object *object)
{
	struct debug_function *all = object->functions.items;
	size_t kept = 0;

	vector_sort(&object->functions, compare_functions);
	vector_for_each(function, &object->functions) {
		struct jit_code *last = kept ? &all[kept - 1].code : NULL;

		if (last && last->start == function->code.start)
			continue;
		if (last)
			last->size = MIN(last->size, function->code.start - last->start);
		all[kept++] = *function;
	}
	object->functions.count = kept;
}

static struct error *finish(struct debug_object *object)
{
	const struct build_id *id = object->dwarf ? &object->dwarf->build_id : NULL;
	uint64_t seed = id ? hash_bytes(id->bytes, id->size) : 0;

	for (size_t i = 0; !object->names.size && i < MIN(object->cfi.fdes.count, MAX_FUNCTIONS);
	     i++) {
		const struct object_fde *fde = &object->cfi.fdes.items[i];

		TRY_ALLOC(
			vector_push(&object->functions,
				    (struct debug_function){ { fde->start, fde->size }, object }));
	}
	trim(object);
	for (size_t i = 0; object->names.size && i < object->functions.count; i++) {
		struct debug_function *function = &object->functions.items[i];
		struct jit_code *code = &function->code;

		code->name = (const char *)object->names.bytes + function->name_offset;
		function->hash = hash_pair(hash_bytes(code->name, strlen(code->name)) + seed,
					   hash_pair(code->start, code->size));
	}
	object->size += sizeof(*object) + object->names.capacity + object->cfi.tables.capacity +
			object->cfi.fdes.capacity * sizeof(struct object_fde) +
			object->functions.capacity * sizeof(struct debug_function);
	return NULL;
}

static struct error *add_debugdata(struct debug_object *object, struct image *image,
				   bool wants_lines)
{
	struct image *embedded;

	object->is_compressed = section_find(image, ".gnu_debugdata");
	if (!object->is_compressed)
		return NULL;
	TRY(debugdata_open(image, &embedded));
	/* One that is refused may have taken as long as the largest. */
	object->size += embedded ? embedded->file_size : DEBUGDATA_MAX_SIZE;
	return embedded ? add_file(object, embedded, wants_lines) : NULL;
}

struct error *debug_object_parse(uint8_t *bytes, size_t size, bool wants_lines,
				 struct debug_object **result)
{
	OWNED(image_release) struct image *image = NULL;
	OWNED(error_free) struct error *error = image_from_memory(bytes, size, OBJECT_PATH, &image);
	OWNED(debug_object_free) struct debug_object *object = calloc(1, sizeof(*object));

	TRY_ALLOC(object && (!error || error->code != ENOMEM));
	if (!error) {
		TRY(add_file(object, image, wants_lines));
		TRY(add_debugdata(object, image, wants_lines));
	}
	TRY(finish(object));
	*result = TAKE(object);
	return NULL;
}

void debug_object_free(struct debug_object *object)
{
	vector_deinit(&object->functions);
	buffer_deinit(&object->names);
	object_cfi_deinit(&object->cfi);
	image_release(object->dwarf);
	free(object);
}
