/* Finds the places at which a function of a program or a library is entered. */
#include <errno.h>

#include "sampler/probes/files.h"
#include "sampler/probes/ifunc.h"
#include "sampler/probes/symbols.h"

static struct error *add_function(struct probe *probe, struct image *image, const GElf_Sym *symbol)
{
	CLEANUP(vector_deinit) address_list entries = { 0 };

	if (GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		TRY(ifunc_list_choices(image, symbol, &entries));
	else
		TRY_ALLOC(vector_push(&entries, symbol->st_value));
	if (!entries.count)
		return error_new(ENOENT,
				 "it is an IFUNC, and what it stands for cannot be found in %s\n"
				 "Name one of its implementations.",
				 image->path);
	vector_for_each(entry, &entries)
		TRY(probe_add_user_place(probe, image, *entry, 0,
					 &(struct probe_site){ .is_entry = true }));
	return NULL;
}

static struct error *refusal(struct image *image, const char *function)
{
	CLEANUP(vector_deinit) symbol_list symbols = { 0 };
	struct suggestions similar = { .wanted = function };

	TRY(probe_symbols_find(image, function, &symbols, &similar));
	return suggestions_explain(&similar,
				   error_new(ENOENT, "%s has no such function", image->path),
				   "It may be inlined, or its symbol may have been stripped.");
}

struct error *uprobes_find(const struct probe_request *request, const char *name,
			   const struct probe_targets *targets, probe_list *probes)
{
	CLEANUP(image_list_deinit) image_list images = { 0 };
	struct probe *probe;

	TRY(probe_files_find(request->file, targets, &images));
	TRY(probe_list_add(probes, PROBE_UPROBE, name, &probe));
	vector_for_each(image, &images) {
		CLEANUP(vector_deinit) symbol_list symbols = { 0 };

		TRY(probe_symbols_find(*image, request->name, &symbols, NULL));
		vector_for_each(symbol, &symbols) {
			if (probe_symbol_is_code(*image, symbol))
				TRY(add_function(probe, *image, symbol));
		}
	}
	return probe->places.count ? probe_make_format(probe, 0)
				   : refusal(images.items[0], request->name);
}
