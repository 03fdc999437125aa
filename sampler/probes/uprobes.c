/* Finds the places at which a function of a program or a library is entered, or timed. */
#include <errno.h>

#include "sampler/probes/calls.h"
#include "sampler/probes/symbols.h"

static struct error *add_function(struct call_finder *finder, struct image *image,
				  const GElf_Sym *symbol)
{
	CLEANUP(vector_deinit) address_list entries = { 0 };

	TRY(probe_symbol_list_entries(image, symbol, &entries));
	if (!entries.count)
		return error_new(ENOENT,
				 "it is an IFUNC, and what it stands for cannot be found in %s\n"
				 "Name one of its implementations.",
				 image->path);
	vector_for_each(entry, &entries) {
		if (finder->probe->kind == PROBE_DURATION)
			TRY(call_finder_add_timed(finder, image, *entry));
		else
			TRY(probe_add_user_place(finder->probe, image, *entry, 0,
						 &(struct probe_site){ .is_entry = true }));
	}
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

static struct error *add_functions(const struct probe_request *request, const char *name,
				   const struct probe_targets *targets, probe_list *probes)
{
	CLEANUP(call_finder_deinit) struct call_finder finder = { .targets = targets };
	CLEANUP(image_list_deinit) image_list images = { 0 };

	TRY(probe_files_find(request->file, targets, &images));
	TRY(probe_list_add(probes, request->kind, name, &finder.probe));
	vector_for_each(image, &images)
		TRY(image_list_add(&finder.files, *image));
	vector_for_each(image, &images) {
		CLEANUP(vector_deinit) symbol_list symbols = { 0 };

		TRY(probe_symbols_find(*image, request->name, &symbols, NULL));
		vector_for_each(symbol, &symbols) {
			if (probe_symbol_is_code(*image, symbol))
				TRY(add_function(&finder, *image, symbol));
		}
	}
	return finder.probe->places.count ? NULL : refusal(images.items[0], request->name);
}

struct error *uprobes_find(const struct probe_request *request, const char *name,
			   const struct probe_targets *targets, probe_list *probes)
{
	TRY(add_functions(request, name, targets, probes));
	return probe_make_format(&probes->items[probes->count - 1], 0);
}

struct error *durations_find(const struct probe_request *request, const char *name,
			     const struct probe_targets *targets, probe_list *probes)
{
	TRY(add_functions(request, name, targets, probes));
	vector_for_each(place, &probes->items[probes->count - 1].places) {
		if (place->site.roles & (CALL_RETURNS | CALL_RESUMES))
			return NULL;
	}
	return error_new(ENOENT, "no place was found at which it returns\n"
				 "It may never do so, or only jump through a pointer: time what it "
				 "jumps to.");
}
