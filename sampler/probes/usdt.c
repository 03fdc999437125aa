/* Finds the sites of a USDT probe in the notes that <sys/sdt.h> leaves, one note for each. */
#include <errno.h>

#include "core/cursor.h"
#include "modules/section.h"
#include "sampler/probes/files.h"
#include "sampler/probes/symbols.h"
#include "sampler/probes/usdt_argument.h"

#define NOTE_TYPE 3

struct note {
	uint64_t address;
	uint64_t semaphore; /* a counter that tells the program to prepare the arguments; or 0 */
	const char *provider;
	const char *name;
	const char *arguments;
};

struct search {
	const struct probe_request *request;
	struct probe *probe;
	size_t argument_count;
	struct suggestions similar;
};

/* perf and DTrace show two underscores as a hyphen. */
static bool is_named(const char *name, const char *wanted)
{
	while (*wanted && (*wanted == *name || (*wanted == '-' && strncmp(name, "__", 2) == 0)))
		name += *wanted++ == *name ? 1 : 2;
	return !*wanted && !*name;
}

/* Several files may each have a static variable of one name, and then it cannot be told which. */
static struct error *add_distance(struct image *image, const struct note *note,
				  struct usdt_argument *taken)
{
	CLEANUP(vector_deinit) symbol_list symbols = { 0 };

	TRY(probe_symbols_find(image, taken->symbol, &symbols, NULL));
	if (!symbols.count) {
		taken->argument.size = 0;
		return NULL;
	}
	vector_for_each(symbol, &symbols) {
		if (symbol->st_value != symbols.items[0].st_value)
			taken->argument.size = 0;
	}
	taken->argument.offset += (int64_t)(symbols.items[0].st_value - note->address);
	return NULL;
}

static struct error *add_site(struct search *search, struct image *image, const struct note *note)
{
	const char *text = note->arguments;
	struct probe_site site = { 0 };
	struct usdt_argument taken;
	size_t count = 0;

	while (count < PROBE_MAX_ARGUMENTS && usdt_argument_take(&text, image->arch, &taken)) {
		if (taken.symbol[0])
			TRY(add_distance(image, note, &taken));
		site.arguments[count++] = taken.argument;
	}
	search->argument_count = MAX(search->argument_count, count);
	return probe_add_user_place(search->probe, image, note->address, note->semaphore, &site);
}

static struct error *take_note(struct search *search, struct image *image, struct cursor fields)
{
	const struct probe_request *request = search->request;
	const unsigned word_size = arch_word_size(image->arch);
	struct note note = { .address = cursor_uint(&fields, word_size) };
	uint64_t base = cursor_uint(&fields, word_size), shift = 0;
	char whole[SUGGESTIONS_MAX_LENGTH + 2];
	GElf_Shdr section;

	note.semaphore = cursor_uint(&fields, word_size);
	note.provider = cursor_string(&fields);
	note.name = cursor_string(&fields);
	note.arguments = cursor_string(&fields);
	/* The linker leaves the notes of the code that it drops. */
	if (fields.failed || !note.address)
		return NULL;
	snprintf(whole, sizeof(whole), "%s:%s", note.provider, note.name);
	suggestions_offer(&search->similar, *request->group ? whole : note.name);
	if (!is_named(note.name, request->name) ||
	    (*request->group && !is_named(note.provider, request->group)))
		return NULL;
	/* Prelinking moves the file's contents, and leaves the notes as they were. */
	if (base && gelf_getshdr(section_find(image, ".stapsdt.base"), &section))
		shift = section.sh_addr - base;
	note.address += shift;
	note.semaphore += note.semaphore ? shift : 0;
	return add_site(search, image, &note);
}

static struct error *search_image(struct search *search, struct image *image)
{
	Elf_Data *notes = elf_getdata(section_find(image, ".note.stapsdt"), NULL);
	size_t next = 0, name, fields;
	GElf_Nhdr header;

	while (notes && (next = gelf_getnote(notes, next, &header, &name, &fields))) {
		if (header.n_type == NOTE_TYPE)
			TRY(take_note(search, image,
				      cursor_over((char *)notes->d_buf + fields, header.n_descsz)));
	}
	return NULL;
}

/* One format serves every site, so an argument is shown only if all of them can give it. */
static void drop_unreadable(const struct search *search, struct notes *notes)
{
	struct probe *probe = search->probe;

	for (size_t i = 0; i < search->argument_count; i++) {
		vector_for_each(place, &probe->places) {
			if (place->site.arguments[i].size)
				continue;
			probe->places.items[0].site.arguments[i].size = 0;
			notes_add(notes,
				  "argument %zu of '%s' is of a form that cannot be recorded",
				  i + 1, probe->name);
			break;
		}
	}
}

static struct error *refusal(const struct search *search, const struct image *image)
{
	if (!section_find(image, ".note.stapsdt"))
		return error_new(ENOENT, "%s was built without USDT probes", image->path);
	return suggestions_explain(&search->similar,
				   error_new(ENOENT, "%s has no such USDT probe", image->path),
				   "`readelf -n` shows those that it has.");
}

struct error *usdt_find(const struct probe_request *request, const char *name,
			const struct probe_targets *targets, probe_list *probes)
{
	CLEANUP(image_list_deinit) image_list images = { 0 };
	char wanted[SUGGESTIONS_MAX_LENGTH + 1];
	struct search search = { .request = request, .similar.wanted = wanted };

	snprintf(wanted, sizeof(wanted), "%s%s%s", request->group, *request->group ? ":" : "",
		 request->name);
	TRY(probe_files_find(request->file, targets, &images));
	TRY(probe_list_add(probes, PROBE_USDT, name, &search.probe));
	vector_for_each(image, &images)
		TRY(search_image(&search, *image));
	if (!search.probe->places.count)
		return refusal(&search, images.items[0]);
	drop_unreadable(&search, targets->notes);
	return probe_make_format(search.probe, search.argument_count);
}
