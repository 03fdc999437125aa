#include "sampler/probes/callers.h"

#include "core/map.h"
#include "modules/plt.h"
#include "modules/symtab.h"
#include "sampler/probes/transfers.h"

#define BLOCK_SIZE (64 * KIB)
#define MAX_CALL_SIZE 6

struct search {
	struct image *caller;
	uint64_t entry; /* 0 if the function is in another file */
	struct plt plt;
	struct map slots, symbols; /* those that stand for the function */
	address_list *returns;
};

static void search_deinit(struct search *search)
{
	vector_deinit(&search->plt.relocations);
	map_deinit(&search->slots);
	map_deinit(&search->symbols);
}

static const char *name_of(const struct elf_symbols *table, uint32_t index)
{
	GElf_Sym symbol;

	return index && gelf_getsym(table->symbols, (int)index, &symbol)
		       ? elf_tables_name(table, &symbol)
		       : NULL;
}

struct error *callers_find_import(struct image *image, uint64_t target, uint64_t slot,
				  const char **name)
{
	CLEANUP(search_deinit) struct search search = { image };
	const struct elf_symbols table = elf_tables_dynsym(image);
	Elf_Data *relocations = slot ? elf_tables_other_relocations(image) : NULL;
	struct plt_stub stub = { 0 };
	GElf_Rela relocation;

	if (target)
		TRY(plt_find(&search.plt, image, target, &stub));
	*name = name_of(&table, stub.symbol);
	for (int i = 0; slot && elf_tables_relocation(image, relocations, i, &relocation); i++) {
		if (relocation.r_offset == slot)
			*name = name_of(&table, GELF_R_SYM(relocation.r_info));
	}
	return NULL;
}

static struct error *note_imports(struct search *search, Elf_Data *relocations,
				  const symtab_names *names)
{
	const struct elf_symbols table = elf_tables_dynsym(search->caller);
	GElf_Rela relocation;

	for (int i = 0; elf_tables_relocation(search->caller, relocations, i, &relocation); i++) {
		const char *imported = name_of(&table, GELF_R_SYM(relocation.r_info));

		vector_for_each(each, names) {
			if (imported && strcmp(imported, each->name) == 0)
				TRY_ALLOC(
					map_set_number(&search->slots, relocation.r_offset, true) &&
					map_set_number(&search->symbols,
						       GELF_R_SYM(relocation.r_info), true));
		}
	}
	return NULL;
}

static struct error *is_wanted(struct search *search, const struct transfer *call, bool *result)
{
	struct plt_stub stub = { 0 };

	if (call->target && search->symbols.count)
		TRY(plt_find(&search->plt, search->caller, call->target, &stub));
	*result = (call->target && call->target == search->entry) ||
		  (call->slot && map_get_number(&search->slots, call->slot)) ||
		  (stub.symbol && map_get_number(&search->symbols, stub.symbol));
	return NULL;
}

/* The bytes may lie within other instructions. A call that ends a function never returns. */
static struct error *add_if_real(struct search *search, const struct transfer *guess)
{
	CLEANUP(vector_deinit) transfer_list transfers = { 0 };
	struct code_range range;
	OWNED(error_free)
	struct error *error = transfers_list(search->caller, guess->address, &range, &transfers);

	if (error)
		return error->code == ENOEXEC ? NULL : TAKE(error);
	vector_for_each(call, &transfers) {
		if (call->kind == TRANSFER_CALL && call->next == guess->next &&
		    call->next < range.end && transfers_can_probe(search->caller, call->next))
			TRY_ALLOC(vector_push(search->returns, call->next));
	}
	return NULL;
}

static struct error *search_block(struct search *search, uint64_t address)
{
	OWNED(free) uint8_t *code = malloc(BLOCK_SIZE + MAX_CALL_SIZE);
	size_t size;

	TRY_ALLOC(code);
	size = image_read(search->caller, address, code, BLOCK_SIZE + MAX_CALL_SIZE);
	for (size_t at = 0; at < MIN(size, BLOCK_SIZE); at++) {
		struct transfer guess;
		bool is_ours = false;

		if (transfers_guess_call(search->caller->arch, code + at, size - at, address + at,
					 &guess))
			TRY(is_wanted(search, &guess, &is_ours));
		if (is_ours)
			TRY(add_if_real(search, &guess));
	}
	return NULL;
}

struct error *callers_list(struct image *caller, struct image *callee, uint64_t entry,
			   address_list *returns)
{
	CLEANUP(search_deinit)
	struct search search = { caller, caller == callee ? entry : 0, .returns = returns };
	CLEANUP(vector_deinit) symtab_names names = { 0 };

	TRY(symtab_list_names(callee, entry, &names));
	TRY(note_imports(&search, elf_tables_plt_relocations(caller), &names));
	TRY(note_imports(&search, elf_tables_other_relocations(caller), &names));
	if (!search.entry && !search.slots.count)
		return NULL;
	vector_for_each(segment, &caller->segments) {
		for (uint64_t at = 0; segment->is_code && at < segment->size; at += BLOCK_SIZE)
			TRY(search_block(&search, segment->address + at));
	}
	return NULL;
}
