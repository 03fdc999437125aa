/*
 * Finds the places at which the targets allocate and free: in their allocators, or in our library.
 */
#include "modules/elf_tables.h"
#include "modules/search.h"
#include "sampler/heap/allocator_names.h"
#include "sampler/heap/options.h"
#include "sampler/probes/calls.h"
#include "sampler/probes/symbols.h"

/* A wrapper, such as env or timeout, has the real program among its first arguments. */
#define MAX_EXAMINED_WORDS 16

/* An allocator's function that a file defines. */
struct definition {
	uint64_t address;
	const struct allocator_function *function;
	enum allocator_family family;
};

typedef VECTOR(struct definition) definition_list;

static struct error *list_definitions(const struct image *image, struct elf_symbols table,
				      definition_list *definitions)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(table.symbols, i, &symbol); i++) {
		const char *name = elf_tables_name(&table, &symbol);
		struct definition found = { symbol.st_value };

		if (name && symbol.st_shndx != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
		    probe_symbol_is_code(image, &symbol))
			found.function = allocator_names_find(name, &found.family);
		TRY_ALLOC(!found.function || vector_push(definitions, found));
	}
	return NULL;
}

static bool defines(const definition_list *definitions, enum allocator_family family,
		    const char *name)
{
	vector_for_each(each, definitions) {
		if (each->family == family && strcmp(each->function->name, name) == 0)
			return true;
	}
	return false;
}

/* A file that has operator new but no malloc, as C++'s library does, only passes calls on. */
static struct error *add_allocators(struct call_finder *finder, struct image *image)
{
	CLEANUP(vector_deinit) definition_list definitions = { 0 };
	struct image *debug_file = NULL;
	uint64_t previous = 0;

	if (!elf_tables_has_section(image, SHT_SYMTAB) &&
	    !elf_tables_has_section(image, SHT_DYNSYM))
		TRY(search_debug_file(image, &debug_file));
	TRY(list_definitions(image, elf_tables_dynsym(image), &definitions));
	TRY(list_definitions(image, elf_tables_symtab(debug_file ?: image), &definitions));
	vector_sort(&definitions, vector_compare_keys);
	vector_for_each(each, &definitions) {
		const struct call_signature *signature = &each->function->signature;

		if (each->address == previous || !defines(&definitions, each->family, "malloc") ||
		    !defines(&definitions, each->family, "free"))
			continue;
		previous = each->address;
		TRY(signature->size
			    ? call_finder_add_allocating(finder, image, each->address, signature)
			    : call_sites_add(finder->probe, image, each->address, CALL_FREES,
					     signature));
	}
	return NULL;
}

static struct error *add_preload(struct probe *probe, const char *path)
{
	CLEANUP(vector_deinit) symbol_list symbols = { 0 };
	OWNED(image_release) struct image *image = NULL;

	TRY(image_open(path, &image));
	TRY(probe_symbols_find(image, "preload_tells", &symbols, NULL));
	if (!symbols.count)
		return error_new(ENOENT, "the library to preload lacks the function to probe");
	TRY(call_sites_add(probe, image, symbols.items[0].st_value, CALL_TELLS,
			   &(struct call_signature){ .block = 1, .size = 2 }));
	probe->places.items[probe->places.count - 1].is_in_own_file = true;
	return NULL;
}

/* The preloaded library reaches the allocators of libraries, but not a program's own. */
static struct error *list_command_files(const struct probe_targets *targets, image_list *files)
{
	const struct heap_options *heap = targets->heap;

	for (size_t i = 0; i < MAX_EXAMINED_WORDS && heap->command[i]; i++) {
		const struct probe_targets word = { .command = heap->command[i] };

		if (heap->preload_path)
			error_free(probe_files_find("", &word, files));
		else
			TRY(probe_files_list(&word, files));
	}
	/* A script's interpreter, and most of what it starts, have the system's. */
	if (!heap->preload_path && !files->count)
		error_free(probe_files_find("libc", targets, files));
	return NULL;
}

struct error *heap_find(const struct probe_request *request, const char *name,
			const struct probe_targets *targets, probe_list *probes)
{
	CLEANUP(call_finder_deinit)
	struct call_finder finder = { .targets = targets, .has_listed_files = true };

	TRY(probe_list_add(probes, PROBE_HEAP, name, &finder.probe));
	if (targets->heap->preload_path)
		TRY(add_preload(finder.probe, targets->heap->preload_path));
	TRY(targets->command ? list_command_files(targets, &finder.files)
			     : probe_files_list(targets, &finder.files));
	vector_for_each(file, &finder.files)
		TRY(add_allocators(&finder, *file));
	if (finder.probe->places.count)
		return NULL;
	return error_new(ENOENT,
			 "no file of the targets has a malloc\n"
			 "A static program needs its symbols, and Go has a heap of its own.");
}
