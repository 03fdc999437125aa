#include "symbols/namer.h"

#include <errno.h>

#include "core/text.h"
#include "modules/pclntab.h"
#include "modules/ranges.h"
#include "modules/symtab.h"
#include "symbols/dwarf/copies.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/icf.h"

/* Leaves the end 0 if nothing says which function holds @address. */
static struct error *find_function(struct image *image, uint64_t address,
				   struct symtab_function *found)
{
	const struct symtab_function *function;
	struct pclntab_function go_function;
	const struct pclntab *table;
	struct code_range range;
	bool has_full_table;

	TRY(symtab_find(image, address, &function));
	if (function) {
		*found = *function;
		return NULL;
	}
	TRY(pclntab_open(image, &table));
	if (table && pclntab_find(table, address, &go_function)) {
		*found = (struct symtab_function){ go_function.start, go_function.end,
						   go_function.name };
		return NULL;
	}
	/* DWARF is slow to open, and seldom has a function that a .symtab lacks. */
	TRY(symtab_has_full_table(image, &has_full_table));
	if (!has_full_table) {
		TRY(debug_info_find_function(image, address, found));
		if (found->name)
			return NULL;
	}
	TRY(ranges_find(image, address, &range));
	*found = (struct symtab_function){ range.start, range.is_function ? range.end : 0 };
	return NULL;
}

/* Whether @image has debug information available. This reads none of it. */
static struct error *places_exist(struct image *image, bool *exist)
{
	const struct pclntab *table;
	struct image *holder;

	TRY(pclntab_open(image, &table));
	TRY(debug_info_holder(image, &holder));
	*exist = table || holder;
	return NULL;
}

/* In a chain from the kernel, perf names a call that returns to a label by that label. */
static struct error *follow_label(struct image *image, uint64_t return_address,
				  struct symtab_function *function)
{
	const struct symtab_function *next;

	if (!function->is_label || function->end != return_address)
		return NULL;
	TRY(symtab_find(image, return_address, &next));
	if (next && next->is_label)
		*function = *next;
	return NULL;
}

/* Gives a reference to the image that describes @frame, or NULL; and the frame's address in it. */
static struct error *locate(struct namer *namer, const struct frame *frame, struct image **result,
			    uint64_t *address)
{
	OWNED(image_release) struct image *image = NULL;

	TRY(store_find_for_names(namer->store, frame->module, &image));
	if (image && image_address_of(image, frame_code_offset(frame), address))
		*result = TAKE(image);
	return NULL;
}

static struct error *set_function(struct namer *namer, struct frame *frame,
				  const struct image *image, uint64_t address,
				  const struct symtab_function *function)
{
	uint64_t start = frame_code_offset(frame) - (address - function->start);

	/* With only a debug file, offsets are inferred, so the start that the recorder saw wins. */
	if (image->is_debug_file_alone && frame->symbol && frame->symbol->start != start)
		return NULL;
	frame->symbol = catalog_symbol(namer->catalog, frame->module, function->name, start);
	TRY_ALLOC(frame->symbol);
	return NULL;
}

static struct error *name_user_frame(struct namer *namer, struct frame *frame)
{
	OWNED(image_release) struct image *image = NULL;
	struct symtab_function function;
	const struct fold *fold;
	bool has_lines = false, is_stripped = false;
	uint64_t address;

	TRY(locate(namer, frame, &image, &address));
	if (!image)
		return NULL;
	if (namer->keeps_debug_info)
		TRY(places_exist(image, &has_lines));
	if (has_lines)
		TRY(store_find_and_keep(namer->store, frame->module, &(struct image *){ NULL }));
	/* If the function's start is known already, a stripped file has nothing to add. */
	if (frame->symbol)
		TRY(symtab_is_stripped(image, &is_stripped));
	if (is_stripped)
		return NULL;
	TRY(find_function(image, address, &function));
	if (frame->method == FOUND_BY_KERNEL && frame->is_return)
		TRY(follow_label(image, address + 1, &function));
	TRY(icf_find(image, &function, &fold));
	if (fold)
		function.name = fold->label;
	return function.end ? set_function(namer, frame, image, address, &function) : NULL;
}

/* Finds the description of the function of @frame, which is at @address. */
static struct error *find_copy(struct image *image, const struct frame *frame, uint64_t address,
			       struct unit_copy *copy)
{
	const struct symbol *symbol = frame->symbol;

	*copy = (struct unit_copy){ 0 };
	if (symbol && fold_is_label(symbol->name))
		return NULL;
	if (frame->variant && symbol && symbol->name)
		return copies_find(image, address - (frame_code_offset(frame) - symbol->start),
				   symbol->name, copy);
	return debug_info_find_copy(image, address, copy);
}

/* Gives the name in @fold of the function that @caller has called, or NULL. */
static struct error *find_called(struct namer *namer, const struct frame *caller,
				 const struct fold *fold, const char **name)
{
	CLEANUP(vector_deinit) name_list callees = { 0 };
	OWNED(image_release) struct image *image = NULL;
	struct unit_copy copy;
	uint64_t address;

	if (caller->kind == FRAME_USER && caller->is_return)
		TRY(locate(namer, caller, &image, &address));
	if (image) {
		TRY(find_copy(image, caller, address, &copy));
		TRY(unit_list_callees(&copy, address + 1, &callees));
	}
	*name = fold_choose(fold, &callees);
	return NULL;
}

struct error *namer_choose_folded(struct namer *namer, struct frame *frame,
				  const struct frame *caller, struct frame **chosen)
{
	OWNED(image_release) struct image *image = NULL;
	struct symtab_function function;
	const struct fold *fold;
	struct frame key = *frame;
	uint64_t address;

	*chosen = frame;
	TRY(locate(namer, frame, &image, &address));
	if (!image)
		return NULL;
	TRY(find_function(image, address, &function));
	TRY(icf_find(image, &function, &fold));
	if (fold)
		TRY(find_called(namer, caller, fold, &function.name));
	if (!fold || !function.name)
		return NULL;
	/* The variant must be the same throughout a recording, so it depends on the name alone. */
	key.variant = (uint32_t)hash_bytes(function.name, strlen(function.name)) | 1;
	*chosen = catalog_frame(namer->catalog, &key);
	TRY_ALLOC(*chosen);
	return set_function(namer, *chosen, image, address, &function);
}

/* A kernel that hides its addresses from this user is not asked for names in another way. */
static struct error *open_kallsyms(struct namer *namer)
{
	const char *path = namer->kallsyms_path;
	bool is_live = strcmp(path, KALLSYMS_LIVE_PATH) == 0;

	namer->has_read_kallsyms = true;
	TRY(is_live ? kallsyms_open(&namer->kallsyms, path)
		    : kallsyms_load(&namer->kallsyms, path));
	if (namer->kallsyms.is_hidden)
		return error_new(EPERM,
				 "%s shows no addresses, which takes CAP_SYSLOG and a "
				 "kernel.kptr_restrict below 2",
				 path);
	if (is_live && !namer->query)
		namer->query = kernel_query_new();
	if (!namer->query || !namer->aliases_path)
		return NULL;
	kallsyms_deinit(&namer->kallsyms);
	return kallsyms_open(&namer->kallsyms, namer->aliases_path);
}

static struct error *find_in_list(struct namer *namer, uint64_t address,
				  const struct kernel_function **function)
{
	TRY(kallsyms_need(&namer->kallsyms, address));
	*function = kallsyms_find(&namer->kallsyms, address);
	return NULL;
}

/*
 * Of the names at one address the kernel answers with the first, and perf takes the list's last.
 * The first is the better, unless it is that of a 32-bit system call, which older kernels also give
 * for a 64-bit one without arguments.
 */
static struct error *find_in_kernel(struct namer *namer, uint64_t address,
				    const struct kernel_function **function)
{
	if (!namer->has_read_kallsyms)
		TRY(open_kallsyms(namer));
	if (!namer->query || namer->aliases_path)
		TRY(find_in_list(namer, address, function));
	if (!namer->query || (*function && strcmp((*function)->module, MODULE_KERNEL) == 0))
		return NULL;
	*function = kernel_query_find(namer->query, address);
	if (*function && text_starts_with((*function)->name, "__ia32_sys_"))
		TRY(find_in_list(namer, address, function));
	return NULL;
}

static struct error *name_kernel_frame(struct namer *namer, struct frame *frame)
{
	const struct kernel_function *function = NULL;
	const struct module *module;
	OWNED(error_free) struct error *error = NULL;

	if (!namer->kallsyms_path || namer->lacks_kallsyms)
		return NULL;
	error = find_in_kernel(namer, frame_code_offset(frame), &function);
	if (error && error->code == ENOMEM)
		return TAKE(error);
	/* Stacks are still worth having without the kernel's names. */
	if (error) {
		notes_add(namer->notes, "kernel frames have no names: %s", error->message);
		namer->lacks_kallsyms = true;
	}
	if (error || !function)
		return NULL;
	module = catalog_module(namer->catalog, function->module, NULL);
	TRY_ALLOC(module);
	frame->symbol = catalog_symbol(namer->catalog, module, function->name, function->start);
	TRY_ALLOC(frame->symbol);
	return NULL;
}

struct error *namer_name(struct namer *namer, struct frame *frame)
{
	if (frame->kind == FRAME_USER)
		return name_user_frame(namer, frame);
	if (frame->kind == FRAME_KERNEL)
		return name_kernel_frame(namer, frame);
	return NULL;
}

/* The list gives no sizes, so a newer BPF program passes for the one before it. */
bool namer_doubts(const struct namer *namer, const struct frame *frame)
{
	return frame->kind == FRAME_KERNEL && !namer->lacks_kallsyms && !namer->query &&
	       (!frame->symbol || strcmp(frame->symbol->module->path, KALLSYMS_BPF_MODULE) == 0);
}

void namer_forget_kernel(struct namer *namer)
{
	kallsyms_deinit(&namer->kallsyms);
	namer->has_read_kallsyms = false;
}

/* libdw has put the folder before the files that are directly in it, even if it is relative. */
static const char *intern_path(struct namer *namer, const struct source_place *place)
{
	const char *folder = place->folder, *file = place->file;

	if (!folder || !folder[0] || file[0] == '/' ||
	    (text_starts_with(file, folder) && file[strlen(folder)] == '/'))
		return catalog_weak_string(namer->catalog, file);
	namer->path.size = 0;
	buffer_text(&namer->path, folder);
	buffer_u8(&namer->path, '/');
	buffer_text(&namer->path, file);
	file = buffer_string(&namer->path);
	return namer->path.failed ? NULL : catalog_weak_string(namer->catalog, file);
}

static struct error *set_lines(struct namer *namer, struct frame *frame,
			       const struct places *places)
{
	struct source_line lines[PLACES_MAX_COUNT];

	lines[0] = (struct source_line){ 0 };
	for (uint32_t i = 0; i < places->count; i++) {
		const struct source_place *place = &places->items[i];

		lines[i] = (struct source_line){ .line = place->line,
						 .start_line = place->start_line };
		if (place->inlined) {
			lines[i].inlined = catalog_symbol(namer->catalog, frame->module,
							  place->inlined, SYMBOL_NO_START);
			TRY_ALLOC(lines[i].inlined);
		}
		if (place->file) {
			lines[i].file = intern_path(namer, place);
			TRY_ALLOC(lines[i].file);
		}
	}
	TRY_ALLOC(catalog_set_lines(namer->catalog, frame, lines, MAX(places->count, 1)));
	return NULL;
}

/* No unit describes a stub, and to find that out would take a look at them all. */
static bool is_stub(const struct symbol *symbol)
{
	return symbol && symbol->name && strstr(symbol->name, "@plt");
}

static void find_go_places(const struct pclntab *table, const struct pclntab_function *function,
			   uint64_t address, struct places *places)
{
	struct pclntab_place place;

	do {
		place = pclntab_place(table, function, address);
		address = place.call_address;
		if (places->count == PLACES_MAX_COUNT - 1)
			place.inlined = NULL;
		places->items[places->count++] =
			(struct source_place){ .inlined = place.inlined,
					       .file = place.file,
					       .line = place.line,
					       .start_line = place.start_line };
	} while (place.inlined);
}

/* Adds none for an address that nothing describes. */
static struct error *find_places(struct image *image, const struct frame *frame, uint64_t address,
				 struct places *places)
{
	struct pclntab_function function;
	const struct pclntab *table;
	struct unit_copy copy;

	if (frame->variant || (frame->symbol && fold_is_label(frame->symbol->name))) {
		TRY(find_copy(image, frame, address, &copy));
		return unit_find_places(&copy, address, places);
	}
	if (is_stub(frame->symbol))
		return NULL;
	/* Go's own table says what its DWARF does, for less work. */
	TRY(pclntab_open(image, &table));
	if (!table || !pclntab_find(table, address, &function))
		return debug_info_find(image, address, places);
	find_go_places(table, &function, address, places);
	return NULL;
}

struct error *namer_add_lines(struct namer *namer, struct frame *frame)
{
	OWNED(image_release) struct image *image = NULL;
	struct symtab_function function = { 0 };
	struct places places;
	uint64_t address;
	bool has_lines;

	if (frame->kind != FRAME_USER)
		return NULL;
	TRY(locate(namer, frame, &image, &address));
	if (!image)
		return NULL;
	TRY(places_exist(image, &has_lines));
	if (!has_lines)
		return NULL;
	/* ld -x leaves a .symtab without the static functions. */
	if (!symbol_label(frame->symbol))
		TRY(debug_info_find_function(image, address, &function));
	if (function.name)
		TRY(set_function(namer, frame, image, address, &function));
	if (image->is_debug_file_alone && !symbol_label(frame->symbol))
		return NULL;
	places.count = 0;
	TRY(find_places(image, frame, address, &places));
	return set_lines(namer, frame, &places);
}

struct error *namer_add_generated_lines(struct namer *namer, struct frame *frame,
					struct image *object)
{
	struct places places;

	places.count = 0;
	TRY(debug_info_find(object, frame_code_offset(frame), &places));
	/* Julia ends the name of each inlined function with a semicolon. */
	for (struct source_place *place = places.items; place < places.items + places.count;
	     place++) {
		if (place->inlined && text_ends_with(place->inlined, ";"))
			TRY_ALLOC(place->inlined = catalog_weak_text(namer->catalog, place->inlined,
								     strlen(place->inlined) - 1));
	}
	return places.count ? set_lines(namer, frame, &places) : NULL;
}

void namer_deinit(struct namer *namer)
{
	kallsyms_deinit(&namer->kallsyms);
	kernel_query_free(namer->query);
	buffer_deinit(&namer->path);
}
