#include "runtimes/art/dex_frame.h"

#include "runtimes/art/method.h"

#define UNKNOWN_NAME "[unknown Java method]"
#define MAX_NAMES_IN_LABEL 3

struct error *dex_matches_try(dex_matches *matches, struct dex *dex, uint64_t offset)
{
	struct dex_match match = { dex };

	TRY_ALLOC(!dex_find_code(dex, offset, &match.code) || vector_push(matches, match));
	return NULL;
}

/* The names of the methods that share some code. */
struct label {
	struct buffer text;
	uint64_t hashes[MAX_NAMES_IN_LABEL];
	size_t count;
	size_t left_out;
	bool is_damaged;
};

static void label_deinit(struct label *label)
{
	buffer_deinit(&label->text);
}

/* Overloads have the same name, which is given once. */
static void add_name(struct label *label, const struct dex_match *match, size_t number)
{
	size_t before = label->text.size, start;
	uint64_t hash;

	buffer_text(&label->text, label->count ? " or " : "");
	start = label->text.size;
	label->is_damaged |= !dex_add_method_name(match->dex, &match->code, number, &label->text);
	if (label->is_damaged || label->text.failed)
		return;
	hash = hash_bytes(label->text.bytes + start, label->text.size - start);
	for (size_t i = 0; i < label->count; i++) {
		if (label->hashes[i] == hash) {
			label->text.size = before;
			return;
		}
	}
	label->hashes[label->count++] = hash;
}

static struct error *set_symbol(struct catalog *catalog, struct frame *frame,
				const dex_matches *matches)
{
	CLEANUP(label_deinit) struct label label = { 0 };

	vector_for_each(match, matches) {
		size_t i = 0;

		for (; i < match->code.method_count && label.count < MAX_NAMES_IN_LABEL &&
		       !label.is_damaged;
		     i++)
			add_name(&label, match, i);
		label.left_out += match->code.method_count - i;
	}
	if (label.left_out)
		buffer_printf(&label.text, " or %zu more", label.left_out);
	if (label.count && !label.is_damaged)
		TRY_ALLOC(frame->symbol = method_symbol(catalog, buffer_string(&label.text)));
	TRY_ALLOC(!label.text.failed);
	return NULL;
}

static struct error *set_line(struct catalog *catalog, struct frame *frame,
			      const struct dex_match *match, bool is_exact)
{
	CLEANUP(buffer_deinit) struct buffer stored = { 0 };
	CLEANUP(buffer_deinit) struct buffer file = { 0 };
	struct dex_lines lines = dex_find_lines(match->dex, &match->code, &stored);
	struct source_line line = { .line = is_exact ? lines.current : 0,
				    .start_line = lines.first };

	method_add_text(&file, buffer_string(&stored), stored.size);
	if (file.size)
		TRY_ALLOC(line.file = catalog_weak_string(catalog, buffer_string(&file)));
	TRY_ALLOC(!stored.failed && !file.failed);
	TRY_ALLOC((!line.file && !lines.first) || catalog_set_lines(catalog, frame, &line, 1));
	return NULL;
}

struct error *dex_frame_make(struct catalog *catalog, struct frame key, const dex_matches *matches,
			     bool is_exact, struct frame **frame)
{
	key.kind = FRAME_INTERPRETED;
	key.language = LANGUAGE_JAVA;
	/* It must differ from a frame that is known to be at the method's first instruction. */
	key.method = is_exact ? FOUND_IN_REGISTERS : FOUND_BY_CFI;
	TRY_ALLOC(*frame = catalog_frame(catalog, &key));
	if ((*frame)->symbol)
		return NULL;
	TRY(set_symbol(catalog, *frame, matches));
	if ((*frame)->symbol && matches->count == 1 && matches->items->code.method_count == 1)
		return set_line(catalog, *frame, matches->items, is_exact);
	return NULL;
}

struct frame *dex_frame_unknown(struct catalog *catalog)
{
	struct symbol *symbol = method_symbol(catalog, UNKNOWN_NAME);
	struct frame key = { .kind = FRAME_INTERPRETED, .language = LANGUAGE_JAVA }, *frame;

	if (!symbol)
		return NULL;
	key.module = symbol->module;
	frame = catalog_frame(catalog, &key);
	if (frame)
		frame->symbol = symbol;
	return frame;
}
